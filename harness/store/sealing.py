"""Encrypt saved node memory with a key that only the holder of the events can derive.

Node memory holds the times and the features of each node's latest events. A results folder can be shared without the
events, so the memory in it must be unreadable without them. Predictions need the events anyway.
"""

import hashlib
import io
import os
import pickle
from typing import Any

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes

from harness.data.stream import EventStream

PURPOSE = b"cascade-bench: the key of saved node memory"
"""Hashed before the events, so that the key cannot be found from the hashes that a record holds."""
PIECE = 2**24
"""The bytes that are encrypted at a time."""


def key_of(stream: EventStream) -> bytes:
    key = hashlib.sha256(PURPOSE)
    for array in stream.arrays().values():
        key.update(np.ascontiguousarray(array).ravel().data)
    return key.digest()


def sealed(memory: dict[str, Any], key: bytes) -> dict[str, Any]:
    """Return the memory under AES-GCM, as values that `torch.save` can store."""
    import torch  # a report reads the rest of the store without it

    plain, nonce = io.BytesIO(), os.urandom(12)
    torch.save(memory, plain)
    encryptor = Cipher(algorithms.AES(key), modes.GCM(nonce)).encryptor()
    content = _transformed(plain.getbuffer(), encryptor)
    return {
        "nonce": nonce.hex(),
        "tag": encryptor.tag.hex(),
        "content": torch.frombuffer(content, dtype=torch.uint8),
    }


def unsealed(stored: dict[str, Any], key: bytes) -> dict[str, Any]:
    """Return the memory that `sealed` was given. Raise ValueError if it was changed, or the key is another."""
    import torch

    nonce, tag = bytes.fromhex(stored["nonce"]), bytes.fromhex(stored["tag"])
    decryptor = Cipher(algorithms.AES(key), modes.GCM(nonce, tag)).decryptor()
    plain = io.BytesIO(stored["content"].numpy().data)
    try:
        _transformed(plain.getbuffer(), decryptor)
        return torch.load(plain, map_location="cpu", weights_only=True)
    except (InvalidTag, RuntimeError, EOFError, pickle.UnpicklingError):
        raise ValueError("The saved memory cannot be read.") from None


def _transformed(content: memoryview, cipher: CipherContext) -> memoryview:
    """Encrypt or decrypt in place, since the memory of a large graph takes gigabytes."""
    for start in range(0, len(content), PIECE):
        piece = content[start : start + PIECE]
        piece[:] = cipher.update(piece)
    cipher.finalize()
    return content
