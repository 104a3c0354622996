"""Texts that are rich in ties, runs and the characters that splits treat differently."""

from hypothesis import strategies as st

# All were assigned long before Unicode 16, so every `regex` agrees on them.
AWKWARD = [
    *"aAbsStrevmldLRE'ſ \t\n\r/!.019_\x00\x1c\x85\xa0\u2028\u3000",
    *"éÉǅʰ猫あ\u0301\u0345\u093f²Ⅳ٣Ⓐ€🦊\u212a",
    *["  ", "\r\n", "'ll", "'RE", "123"],
]
awkward_text = st.lists(st.sampled_from(AWKWARD), max_size=40).map("".join)
repetitive_text = st.lists(
    st.sampled_from(["a", "a", "b", "ab", "aa", " ", " ", "c", "é", "猫", "B", "\n", "9", "</w>"]),
    max_size=60,
).map("".join)
corpora = st.lists(repetitive_text, max_size=4).map(lambda texts: [*texts, "ab"])
BPE_RECIPES = ["byte-level", "end-of-word", "characters", "classroom"]
