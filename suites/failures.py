"""Wording a failure as `expect` does."""


def mismatch(expected, saw, details=()):
    return AssertionError("\n".join([f"expected  {expected}", f"saw       {saw}", *details]))


def table(rows):
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def mebibytes(count):
    return f"{round(count / (1 << 20))}Mi"
