// The steps of the ops with sparse results: list the entries by key (their flat index in a dense array), sort,
// merge equal keys, join two such lists, and store one. Products use expand-sort-compress (Bell, Dalton and Olson,
// 2012). Values are added in the order of their entries.
#include "dense.cu"
#include "sort.cu"

// Returns how many of a sorted list's keys are below a key.
__device__ inline i64 count_below(const i64 *keys, i64 n, i64 key) {
  i64 lo = 0;
  while (lo < n) {
    const i64 middle = lo + (n - lo) / 2;
    if (keys[middle] < key) lo = middle + 1;
    else n = middle;
  }
  return lo;
}

// Returns the place of a key in a merged list, or −1.
__device__ inline i64 find_key(const Entries &list, i64 key) {
  const i64 place = count_below(list.keys, list.n, key);
  return place < list.n && list.keys[place] == key ? place : -1;
}

// A thread's coordinates, in a kernel with one thread for each value of each entry of each batch
// element. item numbers the entries of the whole batch, and column the values in an entry's block.
struct Slot {
  i64 item, element, entry, column;

  __device__ Slot(i64 nse, i64 block)
      : item(quotient(thread_number(), block)), element(quotient(item, nse)), entry(item - element * nse), column(thread_number() - item * block) {}
};

__device__ inline char *value_at(char *values, const Entries &like, i64 entry, i64 column) {
  return values + (entry * like.block + column) * like.value_bytes;
}

__device__ inline void list_pattern(const Call &call) {
  const ListParams &p = call.params<ListParams>();
  const Slot my(p.pattern.nse, p.list.block);
  if (my.element >= p.elements) return;
  const char *value = p.data < 0 ? nullptr : value_at(call.at<char>(p.data, my.element), p.list, my.entry, my.column);
  copy_value(value_at(p.list.values, p.list, my.item, my.column), value, p.list.value_bytes);
  if (my.column > 0) return;
  const i64 place = Places(call, p.pattern, my.element, my.entry, p.projection, p.projection).first;
  p.list.keys[my.item] = place < 0 ? p.list.padding : my.element * p.projection.size + place;
}

// Sets the values of a pattern's entries to those at their keys in a merged list, or in a dense operand.
__device__ inline void look_up_pattern(const Call &call) {
  const ListParams &p = call.params<ListParams>();
  const Slot my(p.pattern.nse, p.list.block);
  if (my.element >= call.count) return;
  i64 place = Places(call, p.pattern, my.element, my.entry, p.projection, p.projection).first;
  if (place >= 0 && p.dense < 0) place = find_key(p.list, (p.elements > 1 ? my.element : 0) * p.projection.size + place);
  char *const values = p.dense < 0 ? p.list.values : call.at<char>(p.dense, my.element);
  const char *value = place < 0 ? nullptr : value_at(values, p.list, place, my.column);
  copy_value(value_at(call.at<char>(p.data, my.element), p.list, my.entry, my.column), value, p.list.value_bytes);
}

__device__ inline bool starts_a_run(const Entries &sorted, i64 i) {
  return i < sorted.n && sorted.keys[i] < sorted.padding && (i == 0 || sorted.keys[i - 1] != sorted.keys[i]);
}

// Marks the first key of each run of equal keys. A thread for each key, and one more for the scan's total.
// A run that is too long counts for more than all the keys, so that the total shows it.
__device__ inline void mark_first_keys(const Call &call) {
  const MergeParams &p = call.params<MergeParams>();
  const i64 i = thread_number(), n = p.from.n;
  if (i > n) return;
  p.slots[i] = !starts_a_run(p.from, i) ? 0 : i + p.longest_run < n && p.from.keys[i + p.longest_run] == p.from.keys[i] ? n + 1 : 1;
}

// A thread for each value. In each run of equal keys, the first key's threads add up the run.
template <typename T>
__device__ void add_up_runs(const Call &call) {
  const MergeParams &p = call.params<MergeParams>();
  const i64 block = p.from.block, first = quotient(thread_number(), block), column = thread_number() - first * block;
  if (!starts_a_run(p.from, first)) return;
  const T *values = (const T *)p.from.values + column;
  const i64 key = p.from.keys[first];
  T sum = values[p.origins[first] * block];
#pragma unroll 1
  for (i64 i = first + 1; i < p.from.n && p.from.keys[i] == key; i++) sum = sum + values[p.origins[i] * block];
  ((T *)p.to.values)[p.slots[first] * block + column] = sum;
  if (column == 0) p.to.keys[p.slots[first]] = key;
}

__device__ inline i64 rekeyed(const Rekeying &r, i64 key) {
  i64 sum = 0;
#pragma unroll 1
  for (int axis = r.rank - 1; axis >= 0; axis--) {
    const i64 rest = quotient(key, r.sizes[axis]);
    sum += (key - rest * r.sizes[axis]) * r.strides[axis];
    key = rest;
  }
  return sum + key * r.per_element;
}

// A thread for each entry on the left counts its matches on the right. One more is for the scan's total.
__device__ inline void find_partners(const Call &call) {
  const JoinParams &p = call.params<JoinParams>();
  const i64 i = thread_number();
  if (i == p.left.n) p.starts[i] = 0;
  if (i >= p.left.n) return;
  const i64 least = rekeyed(p.to_right, p.left.keys[i]), first = count_below(p.right.keys, p.right.n, least);
  p.firsts[i] = first, p.starts[i] = count_below(p.right.keys + first, p.right.n - first, least + p.span);
}

// A thread for each value of each product, once the counts have been scanned.
template <typename T>
__device__ void multiply_partners(const Call &call) {
  const JoinParams &p = call.params<JoinParams>();
  const i64 block = p.left.block, pair = quotient(thread_number(), block), column = thread_number() - pair * block;
  if (pair >= p.products.n) return;
  const i64 i = count_below(p.starts, p.left.n, pair + 1) - 1, j = p.firsts[i] + pair - p.starts[i];
  T x = ((const T *)p.left.values)[i * block + column], y = ((const T *)p.right.values)[j * block + column];
  i64 key = rekeyed(p.left_to_result, p.left.keys[i]) + rekeyed(p.right_to_result, p.right.keys[j]);
  if (p.factors != Factors::LEFT_AND_RIGHT) {
    const bool keyed_by_left = p.factors == Factors::RIGHT_AND_MASK;
    const i64 k = find_key(p.mask, key);
    key = k < 0 ? p.products.padding : keyed_by_left ? p.left.keys[i] : p.right.keys[j];
    x = keyed_by_left ? y : x;
    if (k >= 0) y = ((const T *)p.mask.values)[k * block + column];
  }
  ((T *)p.products.values)[thread_number()] = x * y;
  if (column == 0) p.products.keys[pair] = key;
}

// A thread for each batch element finds where it starts in the list. One more finds the list's end.
__device__ inline void find_elements(const Call &call) {
  const EmitParams &p = call.params<EmitParams>();
  if (thread_number() <= call.count) p.starts[thread_number()] = count_below(p.list.keys, p.list.n, thread_number() * p.size);
}

// A thread for each batch element's count, or for each entry of indptr if the result is compressed.
// The result's data, indptr and count are the operands out.indices - 1, + 1 and + 2.
__device__ inline void store_counts(const Call &call) {
  const EmitParams &p = call.params<EmitParams>();
  const Pattern &out = p.pattern;
  const Slot my(out.compressed ? out.shape[0] + 1 : 1, 1);
  if (my.element >= call.count) return;
  const i64 first = p.starts[my.element], count = p.starts[my.element + 1] - first;
  if (count > out.nse) *p.fault = 1;
  if (my.entry == 0) set_index(call.at<char>(out.indices + 2, my.element), out.wide, 0, count);
  if (!out.compressed) return;
  const i64 start = count_below(p.list.keys + first, count, my.element * p.size + my.entry * out.shape[1]);
  set_index(call.at<char>(out.indices + 1, my.element), out.wide, my.entry, start);
}

// Padding has zero values, and coordinates equal to the shape.
__device__ inline void store_entries(const Call &call) {
  const EmitParams &p = call.params<EmitParams>();
  const Pattern &out = p.pattern;
  const Slot my(out.nse, p.list.block);
  if (my.element >= call.count) return;
  const i64 place = p.starts[my.element] + my.entry;
  const bool padding = place >= p.starts[my.element + 1];
  const char *value = padding ? nullptr : value_at(p.list.values, p.list, place, my.column);
  copy_value(value_at(call.at<char>(out.indices - 1, my.element), p.list, my.entry, my.column), value, p.list.value_bytes);
  if (my.column > 0) return;
  char *const indices = call.at<char>(out.indices, my.element);
  i64 key = padding ? 0 : p.list.keys[place];
  for (int axis = out.rank - 1; axis >= out.compressed; axis--) {
    const i64 rest = quotient(key, out.shape[axis]), c = padding ? out.shape[axis] : key - rest * out.shape[axis];
    set_index(indices, out.wide, out.compressed ? my.entry : my.entry * out.rank + axis, c);
    key = rest;
  }
}

KERNEL(list, list_pattern)
KERNEL(look_up, look_up_pattern)
KERNEL(merge_mark, mark_first_keys)
FOR_EACH_TYPE(merge, add_up_runs)
KERNEL(join_count, find_partners)
FOR_EACH_TYPE(join, multiply_partners)
KERNEL(emit_starts, find_elements)
KERNEL(emit_counts, store_counts)
KERNEL(emit_entries, store_entries)
