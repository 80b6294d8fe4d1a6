// Shortest paths and their derivatives, on edge lists and rasters with no negative weight.
#include "dag.cuh"

// There is one search for each row of each batch element. Each team takes a consecutive range of them.
template <typename Space>
__device__ void search(const Call &call) {
  const SearchParams &p = call.params<SearchParams>();
  Team team(p);
  const i64 all = call.count * p.rows, last = all * (team.number + 1) / p.teams;
  for (i64 next = all * team.number / p.teams; next < last;) {
    Search<Space> s(call, team, next / p.rows);
    bool sound = s.survey();
    for (s.row = next % p.rows; sound && s.row < p.rows && next < last; s.row++, next++) {
      s.find();
      if (team.is_late()) return poke(*p.fault, 1);
      if (call.operands[DISTANCES].data) s.store_distances();
      if (p.task != Task::FIND_DISTANCES) {
        Dag<Space> dag(s);
        sound = dag.sort();
        if (sound && p.task == Task::FIND_JVP) dag.store_changes();
        if (sound && p.task == Task::FIND_VJP) dag.pull();
      } else if (p.trailed) {
        s.store_trail();
      }
      team.meet();
    }
    if (!sound) return poke(*p.fault, 1);  // the host takes the call instead
  }
}

// Each thread has one end of an edge. Returns the index of that end's adjacency list, or −1 if either end is out of range.
__device__ inline i64 list_of_end(const Call &call) {
  const SearchParams &p = call.params<SearchParams>();
  const i64 place = thread_number(), graph = place / (2 * p.weights);
  if (graph >= p.lists.graphs) return -1;
  const u64 node = index_at(call.operands[EDGES].data, p.lists.wide, place), other = index_at(call.operands[EDGES].data, p.lists.wide, place ^ 1);
  if (node >= (u64)p.nodes || other >= (u64)p.nodes) return -1;
  return (2 * graph + (place % 2 && !p.lists.undirected)) * p.nodes + node;
}

__device__ inline void count_ends_of_lists(const Call &call) {
  const i64 list = list_of_end(call);
  if (list >= 0) atomicAdd(&call.params<SearchParams>().lists.sizes[list], 1);
}

// A thread for each adjacency list. It reserves the list's storage, and leaves the list empty. Some passes
// give a whole list to one thread, and an arc then takes about as long as a phase, so a hub goes to the host.
__device__ inline void allot(const Call &call) {
  const SearchParams &p = call.params<SearchParams>();
  const i64 list = thread_number(), graph = list / (2 * p.nodes);
  if (graph >= p.lists.graphs) return;
  p.lists.ends[list] = atomicAdd(&p.lists.used[graph], p.lists.sizes[list]);
  if (p.lists.sizes[list] > p.patience / p.rounds) poke(*p.fault, 1);
}

__device__ inline void append_ends_to_lists(const Call &call) {
  const SearchParams &p = call.params<SearchParams>();
  const i64 list = list_of_end(call), place = thread_number() % (2 * p.weights);
  if (list >= 0) p.lists.entries[thread_number() - place + atomicAdd(&p.lists.ends[list], 1)] = place;
}

__device__ inline void store_sums_as_floats(const Call &call) {
  const SearchParams &p = call.params<SearchParams>();
  if (thread_number() < call.count * p.weights) ((float *)call.operands[DERIVATIVE].data)[thread_number()] = p.sums[thread_number()];
}

KERNEL(search_network, search<Network>)
KERNEL(search_raster, search<Lattice>)
KERNEL(count_ends, count_ends_of_lists)
KERNEL(allot_lists, allot)
KERNEL(list_ends, append_ends_to_lists)
KERNEL(round_sums, store_sums_as_floats)
