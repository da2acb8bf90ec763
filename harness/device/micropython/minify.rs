//! Takes out of Python source what MicroPython ignores, and cuts it into blocks that a small heap can compile.
//!
//! Every statement stays on its line, so tracebacks hold. Source that is not understood goes as it is.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

/// Statements are gathered into blocks up to this size.
const BLOCK: usize = 1200;
/// hil_loader.py moves the methods of a class with this prefix to the class that the rest of its name names.
const MORE_OF: &str = "class _more_of_";
/// Guards what only type checkers and CPython need.
const NOT_ON_A_BOARD: &str = r#"if sys.implementation.name!="micropython":"#;

/// Whole top-level statements, or further methods for a class of an earlier block.
#[derive(Debug, PartialEq, Eq)]
pub struct Block {
    pub lines_before: usize,
    pub text: String,
}

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    /// Counted from 0.
    line: usize,
    /// How many brackets are open around it. A bracket is outside itself.
    depth: usize,
    after_space: bool,
}

/// A logical line.
struct Statement<'a> {
    level: usize,
    tokens: Vec<Token<'a>>,
}

impl Token<'_> {
    fn is_string(&self) -> bool {
        self.text.ends_with(['"', '\''])
    }

    fn is_word(&self) -> bool {
        self.is_string() || self.text.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.')
    }

    fn is_delimiter(&self) -> bool {
        ["(", ")", "[", "]", "{", "}", ","].contains(&self.text)
    }
}

pub fn whole(source: &str) -> String {
    cut(source, usize::MAX).into_iter().map(|block| block.text).collect()
}

pub fn blocks(source: &str) -> Vec<Block> {
    cut(source, BLOCK)
}

fn cut(source: &str, mut size: usize) -> Vec<Block> {
    let Some(mut statements) = statements(source) else {
        return vec![Block { lines_before: 0, text: source.to_owned() }];
    };
    // The viper and assembler emitters read annotations.
    let keeps_annotations = source.contains("viper") || source.contains("asm_");
    // A `const` holds only within what is compiled at once, so at the top level it becomes a variable.
    let is_constant = |statement: &Statement| statement.tokens.iter().any(|token| token.text == "const");
    if keeps_annotations || statements.iter().any(|statement| statement.level > 0 && is_constant(statement)) {
        size = usize::MAX;
    }
    for statement in statements.iter_mut().filter(|_| size < source.len()) {
        let texts = statement.tokens.iter().map(|token| token.text).collect_vec();
        if let Some(at) = texts.windows(3).position(|three| three == ["=", "const", "("]) {
            statement.tokens.remove(at + 1);
        }
    }
    let mut statements = without_dead_code(statements);
    statements
        .iter_mut()
        .filter(|_| !keeps_annotations)
        .for_each(|statement| drop_annotations(&mut statement.tokens));
    let mut blocks: Vec<Block> = Vec::new();
    for whole in groups(&statements, 0) {
        let (head, methods) = movable_methods(whole);
        let first = Block::of(head);
        match blocks.last_mut() {
            Some(last) if last.has_room(&first, size) && !last.text.starts_with(MORE_OF) => last.join(&first),
            _ => blocks.push(first),
        }
        for method in methods.into_iter().map(Block::of) {
            if blocks.last().is_some_and(|last| !last.has_room(&method, size)) {
                let text = format!("{MORE_OF}{}:", head[0].tokens[1].text);
                blocks.push(Block { lines_before: method.lines_before - 1, text });
            }
            blocks.last_mut().expect("the class has one").join(&method);
        }
    }
    blocks
}

/// The statements at that level, each with its decorators, its body and its further clauses.
fn groups<'s, 'a>(statements: &'s [Statement<'a>], level: usize) -> Vec<&'s [Statement<'a>]> {
    let belongs = |before: &Statement, next: &Statement| {
        next.level > level
            || before.tokens[0].text == "@"
            || ["else", "elif", "except", "finally"].contains(&next.tokens[0].text)
    };
    statements.chunk_by(belongs).collect()
}

/// Splits off the last methods of a class, as far as they mean the same when they are compiled outside it.
fn movable_methods<'s, 'a>(whole: &'s [Statement<'a>]) -> (&'s [Statement<'a>], Vec<&'s [Statement<'a>]>) {
    if whole[0].tokens[0].text != "class" {
        return (whole, Vec::new());
    }
    let is_movable = |member: &&[Statement]| {
        let header =
            member[0].tokens.iter().map(|token| token.text).skip_while(|text| *text == "async").collect_vec();
        let is_literal = |text: &str| {
            ["None", "True", "False"].contains(&text)
                || text.ends_with(['"', '\''])
                || text.parse::<u64>().is_ok()
        };
        let mut tokens = member.iter().flat_map(|statement| &statement.tokens);
        matches!(header[..], ["def", name, ..] if !name.starts_with("__"))
            && header
                .windows(3)
                .all(|three| three[0] != "=" || (is_literal(three[1]) && ",).".contains(three[2])))
            && !tokens.any(|token| ["super", "__class__"].contains(&token.text))
    };
    let mut members = groups(&whole[1..], 1);
    let staying = members.iter().rposition(|member| !is_movable(member)).map_or(1, |last| last + 1);
    let methods = members.split_off(staying.min(members.len()));
    (&whole[..1 + members.iter().map(|member| member.len()).sum::<usize>()], methods)
}

impl Block {
    fn of(statements: &[Statement]) -> Self {
        let mut block = Self { lines_before: statements[0].tokens[0].line, text: String::new() };
        for statement in statements {
            block.append(
                statement.tokens[0].line,
                &(" ".repeat(statement.level) + &render(&statement.tokens)),
            );
        }
        block
    }

    fn has_room(&self, next: &Self, size: usize) -> bool {
        self.text.len() + next.text.len() <= size
    }

    fn join(&mut self, next: &Self) {
        self.append(next.lines_before, &next.text);
    }

    fn append(&mut self, line: usize, text: &str) {
        let at = self.lines_before + self.text.matches('\n').count();
        self.text.extend(std::iter::repeat_n("\n", line - at).chain([text]));
    }
}

/// None if its strings, brackets or indentation are not plainly right: the board then has the last word.
fn statements(source: &str) -> Option<Vec<Statement<'_>>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let strings = r#""""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\\r\n|\\.|[^\\"\n])*"|'(?:\\\r\n|\\.|[^\\'\n])*'"#;
        Regex::new(&format!(
            r"(?s)(?i:[rbfu]{{0,2}})(?:{strings})|#[^\r\n]*|\\?\r?\n|[ \t]+|\w+|->|[-+*/%&|^<>=!:@]=|."
        ))
        .expect("a valid pattern")
    });
    let (mut statements, mut tokens, mut indents) = (Vec::new(), Vec::new(), vec![""]);
    let (mut line, mut depth, mut indent, mut after_space) = (0, 0usize, "", false);
    for text in TOKEN.find_iter(source).map(|found| found.as_str()).chain(["\n"]) {
        match text {
            "\"" | "'" | "\\" | "\r" | "\x0c" => return None,
            "\n" | "\r\n" if depth == 0 => {
                if !tokens.is_empty() {
                    let inner = *indents.last()?;
                    if indent.len() > inner.len() && indent.starts_with(inner) {
                        indents.push(indent);
                    }
                    indents.truncate(indents.iter().position(|known| *known == indent)? + 1);
                    statements
                        .push(Statement { level: indents.len() - 1, tokens: std::mem::take(&mut tokens) });
                }
                indent = "";
            }
            _ if text.starts_with([' ', '\t']) && tokens.is_empty() => indent = text,
            _ if text.starts_with([' ', '\t', '#', '\\', '\r', '\n']) => after_space = true,
            _ => {
                depth = depth.checked_sub(usize::from([")", "]", "}"].contains(&text)))?;
                tokens.push(Token { text, line, depth, after_space: std::mem::take(&mut after_space) });
                depth += usize::from(["(", "[", "{"].contains(&text));
            }
        }
        line += text.matches('\n').count();
    }
    (depth == 0).then_some(statements)
}

/// Drops docstrings, and the block that guards type-only imports.
fn without_dead_code(all: Vec<Statement<'_>>) -> Vec<Statement<'_>> {
    let mut kept: Vec<Statement> = Vec::new();
    let mut all = all.into_iter().peekable();
    while let Some(mut statement) = all.next() {
        let first = statement.tokens[0];
        let is_formatted =
            first.text.split(['"', '\'']).next().is_some_and(|prefix| prefix.contains(['f', 'F']));
        if statement.tokens.len() == 1 && first.is_string() && !is_formatted {
            let opens_block = kept.last().is_some_and(|before| before.level < statement.level);
            if opens_block && all.peek().is_none_or(|next| next.level < statement.level) {
                statement.tokens[0].text = "pass";
                kept.push(statement);
            }
        } else if statement.level == 0 && is_never_true(&statement, &kept) {
            let body = all.peeking_take_while(|inner| inner.level > 0).collect_vec();
            if all.peek().is_some_and(|next| ["else", "elif"].contains(&next.tokens[0].text)) {
                kept.extend([statement].into_iter().chain(body));
            }
        } else {
            kept.push(statement);
        }
    }
    kept
}

fn is_never_true(statement: &Statement, before: &[Statement]) -> bool {
    match render(&statement.tokens).as_str() {
        "if TYPE_CHECKING:" => {
            before.last().is_some_and(|last| render(&last.tokens) == "TYPE_CHECKING=False")
        }
        text => text == NOT_ON_A_BOARD,
    }
}

fn drop_annotations(tokens: &mut Vec<Token>) {
    let find = |from: usize, depth: usize, texts: &[&str]| {
        (from..tokens.len()).find(|&at| tokens[at].depth == depth && texts.contains(&tokens[at].text))
    };
    let mut spans = Vec::new();
    if tokens.iter().take(2).any(|token| token.text == "def") {
        let Some((open, close)) = find(0, 0, &["("]).zip(find(0, 0, &[")"])) else { return };
        // The colon and the commas of a lambda are not the parameter list's.
        if tokens[open..close].iter().any(|token| token.text == "lambda") {
            return;
        }
        for colon in (open..close).filter(|&at| tokens[at].depth == 1 && tokens[at].text == ":") {
            spans.push(colon..find(colon, 1, &[",", "="]).map_or(close, |end| end.min(close)));
        }
        if tokens.get(close + 1).is_some_and(|token| token.text == "->") {
            spans.extend(find(close, 0, &[":"]).map(|end| close + 1..end));
        }
    } else if let Some(colon) = find(0, 0, &[":"]) {
        let name = tokens[..colon].iter().map(|token| token.text).collect_vec();
        let is_name = matches!(name[..], [word] | [word, ".", _] if !["else", "try", "except", "finally", "lambda"].contains(&word));
        let value = find(colon, 0, &["=", ";"]).filter(|&end| is_name && tokens[end].text == "=");
        spans.extend(value.map(|end| colon..end));
    }
    spans.into_iter().rev().for_each(|span| drop(tokens.drain(span)));
}

fn render(tokens: &[Token]) -> String {
    let mut text = tokens[0].text.to_owned();
    for (before, token) in tokens.iter().tuple_windows() {
        let in_brackets = token.depth > 0 || [")", "]", "}"].contains(&token.text);
        let breaks = token.line - before.line - before.text.matches('\n').count();
        text.push_str(&if in_brackets { "\n" } else { " \\\n" }.repeat(breaks));
        // Two words, or two operators, would become one.
        let would_merge =
            before.is_word() == token.is_word() && !before.is_delimiter() && !token.is_delimiter();
        if token.after_space && would_merge && breaks == 0 {
            text.push(' ');
        }
        text.push_str(token.text);
    }
    text
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::comments("a = '#' # why\n\n# more\nb = 1\n", "a='#'\n\n\nb=1")]
    #[case::docstrings(
        "def f():\n    \'\'\'One.\n    Two.\'\'\'\ndef g():\n\t'x'\n\treturn 'y'",
        "def f():\n pass\n\ndef g():\n\n return 'y'"
    )]
    #[case::signature(
        "def f(a: dict[str, int] = {1: 2}, *b: 'T') -> tuple[int, ...]: return a[1:]",
        "def f(a={1:2},*b):return a[1:]"
    )]
    #[case::long_signature(
        "def f(\r\n  a: list[\r\n int],\r\n) -> (\r\n int):\r\n  pass",
        "def f(\na\n,\n) \\\n:\n pass"
    )]
    #[case::lambda("def f(a=lambda x, y: x): pass", "def f(a=lambda x,y:x):pass")]
    #[case::variables(
        "self.a: int | None = 1\nb: int\ntry: c = 1\nexcept: c = 2",
        "self.a=1\nb:int\ntry:c=1\nexcept:c=2"
    )]
    #[case::tokens_stay_apart(
        "b = = 1 if '' 'x' else 1 .real - -1e-3",
        "b= =1 if '' 'x' else 1 .real- -1e-3"
    )]
    #[case::strings_stay_whole(
        "a = \"\"\"x  # \\\"\n  y\"\"\"\nf'{go()}'",
        "a=\"\"\"x  # \\\"\n  y\"\"\"\nf'{go()}'"
    )]
    #[case::types_only(
        "import sys\nif sys.implementation.name != \"micropython\":\n  import typing\na = 1",
        "import sys\n\n\na=1"
    )]
    #[case::viper("@micropython.viper\ndef f(a: int): pass", "@micropython.viper\ndef f(a:int):pass")]
    fn only_what_the_board_ignores_goes(#[case] source: &str, #[case] sent: &str) {
        assert_eq!(whole(source), sent);
    }

    #[rstest]
    fn doubtful_source_goes_as_it_is(
        #[values("a = 'x  \n", "a = (1 ,\n", "a = 1 )", "if a:\n    b\n  c\n")] source: &str,
    ) {
        assert_eq!(blocks(source), [Block { lines_before: 0, text: source.into() }]);
    }

    #[rstest]
    #[case::plain("def b(self, c=1.5, d=None): pass", true)]
    #[case::uses_super("def b(self): super().b()", false)]
    #[case::default_from_the_class("def b(self, c=a): pass", false)]
    #[case::decorated("@property\n  def b(self): pass", false)]
    #[case::special("def __eq__(self, other): pass", false)]
    #[case::attribute("b = a", false)]
    fn a_long_class_is_cut_only_where_that_changes_nothing(#[case] member: &str, #[case] moves: bool) {
        let blocks = blocks(&format!("class C:\n  a = '{}'\n  {member}\nC()", "x".repeat(BLOCK)));
        assert_eq!(blocks.len(), 2 + usize::from(moves));
        assert_eq!(
            blocks[1].lines_before == 1 && blocks[1].text.starts_with("class _more_of_C:\n def b"),
            moves
        );
    }

    #[test]
    fn blocks_end_only_between_statements_and_keep_their_lines() {
        let long = format!("'{}'", "x".repeat(BLOCK));
        let source =
            format!("# one\ntry:\n  a = {long}\nfinally:\n  pass\n\n@wrap({long})\ndef f(): pass\nb = 1\n");
        let starts =
            blocks(&source).into_iter().map(|block| (block.lines_before, block.text[..3].to_owned()));
        assert_eq!(starts.collect_vec(), [(1, "try".into()), (6, "@wr".into()), (8, "b=1".into())]);
        assert!(blocks(&format!("{source}_A = const(1)"))[2].text.ends_with("_A=(1)"));
        assert_eq!(blocks(&format!("{source}class C:\n _A = const(1)")).len(), 1);
    }
}
