"""Longest match in linear time, by a trie of the tokens spelled backwards.

Read from the end of the text, with Aho and Corasick's fall-back links, the trie gives the longest
token that starts at every byte. A forward trie would reread long near-matches again and again.
"""

from typing import Any, NamedTuple

from bpe_studio.batch import Batch
from bpe_studio.kernels.arrays import Int32s, Int64s
from bpe_studio.kernels.hashing import home_slot
from bpe_studio.kernels.intrinsics import raw
from bpe_studio.kernels.runtime import inline, kernel

ROOT = 0
_NODE_BITS = 27
_NODE_MASK = (1 << _NODE_BITS) - 1


class Trie(NamedTuple):
    edges: Int64s
    """A hash table of (parent, byte, child) in one word."""
    fallbacks: Int32s
    """For each node, the node that spells the longest proper suffix of its text."""
    longest: Int32s
    """For each node, the ID of the longest token that it or one of its fallbacks spells."""
    lengths: Int32s
    """Each token's length in bytes."""


@inline
def _edge(trie: Trie, node: int, byte: int) -> int:
    edges, key, mask = raw(trie.edges), (node << 8) | byte, len(trie.edges) - 1
    slot = home_slot(key, mask)
    while edges[slot] != 0 and (edges[slot] >> _NODE_BITS) != key:
        slot = (slot + 1) & mask
    return int(slot)


@inline
def _advance(trie: Trie, node: int, byte: int) -> int:
    while True:
        child = raw(trie.edges)[_edge(trie, node, byte)] & _NODE_MASK
        if child != ROOT or node == ROOT:
            return int(child)
        node = raw(trie.fallbacks)[node]


@kernel
def build_trie(trie: Trie, tokens: Batch, longest_first: Int64s, nodes: Int32s) -> None:
    """Adds the listed tokens a depth at a time, so each fallback exists before it is needed."""
    size, active = 1, len(longest_first)
    for depth in range(trie.lengths[longest_first[0]]):
        while trie.lengths[longest_first[active - 1]] <= depth:
            active -= 1
        for token in longest_first[:active]:
            parent, byte = nodes[token], tokens.data[tokens.ends[token] - 1 - depth]
            slot = _edge(trie, parent, byte)
            if trie.edges[slot] == 0:
                fallback = ROOT if depth == 0 else _advance(trie, trie.fallbacks[parent], byte)
                trie.edges[slot] = (((parent << 8) | byte) << _NODE_BITS) | size
                trie.fallbacks[size], trie.longest[size] = fallback, trie.longest[fallback]
                size += 1
            nodes[token] = trie.edges[slot] & _NODE_MASK
            if trie.lengths[token] == depth + 1:
                trie.longest[nodes[token]] = token


@inline
def match_piece(trie: Trie, text: Any, start: int, end: int, out: Int32s) -> int:
    """Writes the piece's IDs, and returns how many."""
    ids, node = raw(out), ROOT
    for place in range(end - 1, start - 1, -1):
        node = _advance(trie, node, text[place])
        ids[place - start] = trie.longest[node]
    place = count = 0
    while place < end - start:
        ids[count] = ids[place]
        place += trie.lengths[ids[count]]
        count += 1
    return count
