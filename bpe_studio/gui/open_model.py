"""A model in the window, with what the window knows about it beyond its files."""

from dataclasses import dataclass, field

from bpe_studio.progress import Summary
from bpe_studio.project import Project
from bpe_studio.tokenizer import Tokenizer


@dataclass(frozen=True)
class Training:
    """How a model was trained in this window."""

    project: Project
    """Its base is a path or an `hf:` name, unless no file held that model."""
    base_name: str | None
    seconds: float = 0
    summary: Summary | None = None
    is_edited: bool = False
    """Whether roles or tokens were changed afterwards."""


@dataclass(eq=False)
class OpenModel:
    """An entry of the Model chooser. Change it only through `State`."""

    name: str
    """Unique among the open models."""
    full: Tokenizer
    saved: bool = True
    origin: str | None = None
    """The path or `hf:` name from which it opens again as it is."""
    tier: str | None = None
    family: object = None
    """Shared by the tiers that were opened together."""
    training: Training | None = None
    original: "OpenModel | None" = None
    """The model that it was first extended or pruned from, for which embeddings may exist."""
    shown: Tokenizer = field(init=False)
    """`full`, cut to the size that the slider shows."""

    def __post_init__(self) -> None:
        self.shown = self.full
