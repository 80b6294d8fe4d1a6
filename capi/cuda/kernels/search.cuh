// One shortest-path search, by the near-far method (Davidson, Baxter, Garland and Owens, 2014). Nodes
// nearer than a threshold are scanned again and again until they settle, while the far ones wait. A
// distance is a minimum over paths, so it has the CPU's bits in whatever order the paths are tried.
#pragma once
#include "space.cuh"
#include "team.cuh"

// A trail has three words for each node. One that is written here starts with −1, so the Go kernel treats
// it as empty. Its second word is this marker, and its last two thirds hold each distance as two words.
#define DEVICE_TRAIL (-3)

template <typename Space>
struct Search {
  const Call &call;
  const SearchParams &p;
  Team &team;
  const i64 element;
  const Space space;
  const int nodes;
  double *const dist;
  int *const is_source;
  int row = 0;       // the row of the result that this search fills
  double width = 0;  // from one threshold to the next

  __device__ Search(const Call &call, Team &team, i64 element)
      : call(call), p(call.params<SearchParams>()), team(team), element(element), space(call, element), nodes(p.nodes),
        dist(reals(0)), is_source(ints(0)) {}

  // The team's arrays, each of nodes + 1 entries. Dag reuses all but reals(0) and ints(0).
  __device__ double *reals(int k) const { return p.reals + ((i64)team.number * REALS_PER_NODE + k) * (p.nodes + 1); }
  __device__ int *ints(int k) const { return p.ints + ((i64)team.number * INTS_PER_NODE + k) * (p.nodes + 1); }

  __device__ Reals operand(int k) const { return reals_of(call, k, element); }
  __device__ double limit() const { return operand(LIMIT)[0]; }
  __device__ int source(i64 i) const { return space.node_at(call.at<char>(SOURCES, element), i); }
  __device__ int target(i64 i) const { return space.node_at(call.at<char>(TARGETS, element), i); }
  __device__ int node_of(int column) const { return p.everywhere ? column : target(p.paired ? row : column); }
  __device__ i64 place_of(int column) const { return row * p.columns + column; }
  __device__ int *trail() const { return call.at<int>(TRAIL, element) + 3 * p.nodes * row; }

  __device__ bool is_reached(int node) const { return dist[node] < infinity<double>(); }
  __device__ bool is_within(int node) const { return is_reached(node) && space.weights.rounded(dist[node]) <= limit(); }
  __device__ bool may_leave(int node) const { return !space.bars(node) || is_source[node]; }

  // Reports whether the kernels can take this element of the batch, and sets the width to 4 times the
  // mean arc length. At that width, all scans of the far list take about one step per arc, for any weights.
  __device__ bool survey() {
    bool sound = limit() == limit();
    double sum = 0, terms = 0;
    team.share(p.weights, [&](i64 i) { sound &= space.is_sound(i); });
    team.share(p.sources, [&](i64 i) { sound &= source(i) >= 0; });
    team.share(p.targets, [&](i64 i) { sound &= target(i) >= 0; });
    team.share(nodes, [&](int node) { space.arcs(node, false, [&](const Arc &arc) { sum += arc.length, terms++; }); });
    if (!sound) team.count(0);
    if (terms > 0) atomicAdd(&team.tally().sum, sum), atomicAdd(&team.tally().terms, terms);
    const Tally found = team.meet();
    width = 4 * found.sum / fmax(found.terms, 1.0);
    return found.counts[0] == 0;
  }

  // Sets dist and is_source.
  __device__ void find() {
    int *const sources = ints(1), *const queued = ints(5);
    team.share(nodes, [&](int node) { dist[node] = infinity<double>(), is_source[node] = queued[node] = 0; });
    team.meet();
    const auto add_source = [&](int node) {
      if (atomicExch(&is_source[node], 1) == 0) dist[node] = 0, sources[team.count(0)] = node;
    };
    team.share(p.nearest ? (int)p.sources : 1, [&](int i) { add_source(source(row + i)); });
    team.share(p.marked ? nodes : 0, [&](int node) {
      if (space.is_marked_source(node)) add_source(node);
    });
    const int source_count = team.meet().counts[0];

    if (p.task != Task::FIND_DISTANCES && p.trailed && trail()[0] == -1 && trail()[1] == DEVICE_TRAIL) {
      const int *halves = trail() + nodes;
      team.share(nodes, [&](int node) { dist[node] = __hiloint2double(halves[2 * node + 1], halves[2 * node]); });
    } else {
      const double bound = spread(source_count);
      team.share(nodes, [&](int node) {
        if (dist[node] > bound) dist[node] = infinity<double>();  // it may not be final
      });
    }
    team.meet();
  }

  __device__ static void swap(int *&x, int *&y) {
    int *const kept = x;
    x = y, y = kept;
  }

  // Searches from the near_count sources in ints(1). Distances up to the returned bound are final,
  // unless the team is late.
  __device__ double spread(int near_count) {
    // A node is stamped with the round that last queued it, so it is in a near list only once. It
    // joins the far list only when it is first reached.
    int *near = ints(1), *next = ints(2), *far = ints(3), *still_far = ints(4), *const queued = ints(5), far_count = 0;
    double threshold = width, bound = fmax(limit() * MARGIN, 0.0);
    for (int round = 1; !team.is_late(); round++) {
      team.share_arcs(near, near_count, [&](int node, Lane lane) {
        const double from = peek(dist[node]);
        if (!may_leave(node)) return;
        space.arcs(node, false, [&](const Arc &arc) {
          const double offer = from + arc.length;
          if (!(offer <= bound && offer < peek(dist[arc.head]))) return;
          const double old = with_bits(atomicMin((u64 *)&dist[arc.head], bits_of(offer)));
          if (offer > threshold) {
            if (old == infinity<double>()) far[far_count + team.count(1)] = arc.head;
          } else if (offer < old && atomicExch(&queued[arc.head], round) != round) {
            next[team.count(0)] = arc.head;
          }
        }, lane);
      });
      Tally found = team.meet();
      near_count = found.counts[0], far_count += found.counts[1];
      swap(near, next);
      if (near_count > 0) continue;

      // Every node up to the threshold is settled, including any far nodes that fell below it.
      const double settled = threshold;
      double least = infinity<double>(), farthest = 0;
      team.share(far_count, [&](int i) { least = dist[far[i]] > settled ? fmin(least, dist[far[i]]) : least; });
      team.share(p.everywhere ? 0 : (int)p.columns, [&](int column) { farthest = fmax(farthest, dist[node_of(column)]); });
      if (least < infinity<double>()) team.note_least(least);
      if (farthest > 0) team.note_greatest(farthest);
      found = team.meet();
      if (!p.everywhere) bound = fmin(bound, found.greatest() * MARGIN);
      if (!(found.least() <= bound)) return bound;

      threshold = found.least() + width;
      team.share(far_count, [&](int i) {
        if (dist[far[i]] > threshold) still_far[team.count(1)] = far[i];
        else if (dist[far[i]] > settled) near[team.count(0)] = far[i];
      });
      found = team.meet();
      near_count = found.counts[0], far_count = found.counts[1];
      swap(far, still_far);
    }
    return bound;
  }

  __device__ void store_distances() const {
    const Reals out = operand(DISTANCES);
    team.share((int)p.columns, [&](int column) {
      const int node = node_of(column);
      out.set(place_of(column), is_within(node) ? dist[node] : infinity<double>());
    });
  }

  // The launcher has already filled the trail with −1.
  __device__ void store_trail() const {
    int *const halves = trail() + nodes;
    if (team.me == 0) trail()[1] = DEVICE_TRAIL;
    team.share(nodes, [&](int node) { halves[2 * node] = (u32)bits_of(dist[node]), halves[2 * node + 1] = bits_of(dist[node]) >> 32; });
  }
};
