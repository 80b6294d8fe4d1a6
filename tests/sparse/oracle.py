"""Random sparse arrays in every layout, and their meaning in dense NumPy."""

import numpy as np
from jax.experimental.sparse import BCOO, BCSR

INDEX_TYPES = [np.int8, np.uint8, np.int16, np.int32, np.int32, np.uint32, np.int64, np.uint64]
VALUE_TYPES = [
    *[bool, np.int8, np.uint16, np.int32, np.uint32, np.int64],
    *[np.float16, np.float32, np.float64, np.complex64, np.complex128],
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_shape(rng, rank):
    return tuple(int(n) for n in rng.choice([0, 1, 2, 3, 4], rank, p=[0.03, 0.17, 0.2, 0.3, 0.3]))


def narrowed(rng, shape, keep=0):
    """A shape that broadcasts to this one, and shares its last `keep` axes."""
    front = [1 if rng.random() < 0.25 else n for n in shape[: len(shape) - keep]]
    skip = rng.integers(len(front) + 1) if rng.random() < 0.3 else 0
    return (*front[skip:], *shape[len(front) :])


def random_values(rng, shape, dtype):
    """Small whole numbers, whose sums are exact in any order."""
    kind = np.dtype(dtype).kind
    values = rng.integers(0 if kind in "bu" else -3, 2 if kind == "b" else 4, shape)
    return np.asarray(values + 1j * rng.integers(-2, 3, shape) if kind == "c" else values, dtype)


def random_sparse(rng, shape, dtype=np.float32, index_type=None):
    """A BCOO or BCSR of NumPy buffers: unsorted, with duplicates, negative coordinates,
    padding that holds NaN, and batch axes that broadcast."""
    index_type = np.dtype(index_type or pick(rng, INDEX_TYPES))
    n_batch = rng.integers(len(shape) + 1) if rng.random() < 0.5 else 0
    n_dense = rng.integers(len(shape) - n_batch + 1) if rng.random() < 0.3 else 0
    batch, sparse = shape[:n_batch], shape[n_batch : len(shape) - n_dense]
    nse = int(rng.integers(10))

    def some_batch():
        return tuple(1 if rng.random() < 0.15 else n for n in batch)

    sizes = np.array(sparse, int)
    indices = rng.integers(0, np.maximum(sizes, 1), (*some_batch(), nse, len(sparse)))
    if index_type.kind == "i":
        indices -= sizes * (rng.random(indices.shape) < 0.1)
    indices = np.where(rng.random(indices.shape) < 0.08, sizes + rng.integers(3), indices)
    data = random_values(rng, (*some_batch(), nse, *shape[n_batch + len(sparse) :]), dtype)
    flags = {"shape": shape, "indices_sorted": False, "unique_indices": False}
    if len(sparse) == 2 and rng.random() < 0.4:
        indptr = np.sort(rng.integers(nse + 1, size=(*some_batch(), sparse[0] + 1)))
        indptr[..., 0] = 0
        buffers = data, indices[..., 1].astype(index_type), indptr.astype(index_type)
        return BCSR.tree_unflatten(flags, buffers)
    if data.dtype.kind in "fc" and data.shape[:n_batch] == indices.shape[:n_batch]:
        data[(indices >= sizes).any(-1)] = np.nan
    return BCOO.tree_unflatten(flags, (data, indices.astype(index_type)))


def entries(a):
    """Yield the batch index, place in storage and coordinates of each entry but the padding."""
    indices, indptr = np.asarray(a.indices), getattr(a, "indptr", None)
    if isinstance(a, BCSR):
        indices = indices[..., None]
    n_batch = indices.ndim - 2
    batch = a.shape[:n_batch]
    indices = np.broadcast_to(indices, batch + indices.shape[n_batch:])
    for element in np.ndindex(batch):
        for k, place in enumerate(indices[element].tolist()):
            if indptr is not None:
                ends = np.broadcast_to(indptr, (*batch, indptr.shape[-1]))[element]
                place = [int(np.searchsorted(ends, k, "right")) - 1, *place]
            sizes = a.shape[n_batch:]
            if all(-n <= c < n for c, n in zip(place, sizes, strict=False)):
                yield element, k, tuple(c % n for c, n in zip(place, sizes, strict=False))


def dense(a, data=None):
    data = np.asarray(a.data if data is None else data)
    data = np.broadcast_to(data, a.shape[: a.n_batch] + data.shape[a.n_batch :])
    result = np.zeros(a.shape, data.dtype)
    for element, k, place in entries(a):
        np.add.at(result[None], (0, *element, *place), data[(*element, k)])
    return result


def stored(a):
    """Where a has an entry."""
    return dense(a, np.ones(a.data.shape, bool))


def assert_canonical(a):
    """Each element is sorted and unique, and then padded with zeros."""
    places = {element: [] for element in np.ndindex(a.shape[: a.n_batch])}
    for element, k, place in entries(a):
        assert k == len(places[element])
        places[element].append(place)
    assert (np.asarray(a.indices) >= 0).all()
    data = np.broadcast_to(a.data, a.shape[: a.n_batch] + a.data.shape[a.n_batch :])
    for element, found in places.items():
        assert not a.n_sparse or found == sorted(set(found))
        assert not data[element][len(found) if a.n_sparse else 1 :].any()
    return max(map(len, places.values()), default=0)
