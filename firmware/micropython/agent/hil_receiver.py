"""The first code on a board: takes checked pieces, each once and in order, and runs what they ask."""

step = 0
held = bytearray()
outcome: object = 0


def take(number: int, check: int, piece: bytes) -> None:
    """A piece is `+` and source to hold, or `!` and an expression. A repeat gets the same answer again."""
    global step, outcome
    if number > step or (int.from_bytes(piece, "big") + number) % 1073741789 != check:
        return
    if number == step:
        step += 1
        try:
            outcome = (held.extend if piece[0] == 43 else eval)(piece[1:]) or 0
        except BaseException as error:
            outcome = error
    said = 9 if isinstance(outcome, BaseException) else outcome
    print("<%d=%s%s>" % (check, said, said))
    if isinstance(outcome, BaseException):
        raise outcome


def drain() -> bytes:
    global held
    source, held = bytes(held), bytearray()
    return source
