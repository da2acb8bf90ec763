//! Matching a topic name against a filter.

/// Both are taken to be well formed.
pub fn matches(filter: &[u8], topic: &[u8]) -> bool {
    if topic.starts_with(b"$") && matches!(filter.first(), Some(b'#' | b'+')) {
        return false;
    }
    let mut levels = topic.split(|&byte| byte == b'/');
    for wanted in filter.split(|&byte| byte == b'/') {
        if wanted == b"#" {
            return true;
        }
        if !levels.next().is_some_and(|level| wanted == b"+" || wanted == level) {
            return false;
        }
    }
    levels.next().is_none()
}
