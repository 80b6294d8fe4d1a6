// A space is a weighted graph, as a search sees it: a Network for a list of edges, or a Lattice for a
// raster. Lengths have the bits that gocore/graph gives them.
#pragma once
#include "call.cuh"

// The operands of every search, as graph.go orders them. GIVEN is the tangent, cotangent or demand.
enum { WEIGHTS, EDGES, SOURCES, TARGETS, LIMIT, MARKS, TRAIL, GIVEN, DISTANCES, DERIVATIVE };

// An operand of either precision. The work is in double.
struct Reals {
  void *data;
  bool wide;  // double, not float

  __device__ double operator[](i64 i) const { return wide ? ((const double *)data)[i] : ((const float *)data)[i]; }
  __device__ double rounded(double x) const { return wide ? x : (float)x; }
  __device__ void set(i64 i, double x) const {
    if (wide) ((double *)data)[i] = x;
    else ((float *)data)[i] = x;
  }
};

__device__ inline Reals reals_of(const Call &call, int operand, i64 element) {
  return {call.at<char>(operand, element), call.params<SearchParams>().wide_reals != 0};
}

// One direction of an edge. On a raster, the edge is the number of the move.
struct Arc {
  int tail, head, edge;
  double length;
};

// One of `count` threads that share a node's arcs. It takes the arc of its own number, and every count-th after it.
struct Lane {
  int number = 0, count = 1;
};

// Each space has these methods:
//
//   is_sound(i)               whether the kernels can take weight i
//   node_at(places, i)        the node of a source or target, or −1 if it is out of range
//   bars(node)                whether MARKS bars paths through a node; they may still start or end there
//   is_marked_source(node)    whether the operand MARKS makes a node a source
//   arcs(node, entering, f)   calls f with each arc of finite length that leaves a node, or that enters it;
//                             given a Lane, only with that lane's arcs
//   terms(arc, f)             calls f(i, factor) for each term of the arc's length, Σ factor · weights[i]

struct Network {
  const SearchParams &p;
  const Reals weights;
  const char *const ends, *const marks;
  const i64 graph;  // the element's index in the batch of EDGES, which may be broadcast

  __device__ Network(const Call &call, i64 element)
      : p(call.params<SearchParams>()), weights(reals_of(call, WEIGHTS, element)), ends(call.at<char>(EDGES, element)),
        marks(call.at<char>(MARKS, element)), graph((ends - call.operands[EDGES].data) / (p.weights * (p.lists.wide ? 16 : 8))) {}

  __device__ i64 end(i64 place) const { return index_at(ends, p.lists.wide, place); }

  __device__ bool is_sound(i64 i) const {
    return weights[i] == infinity<double>() || (weights[i] >= 0 && (u64)end(2 * i) < (u64)p.nodes && (u64)end(2 * i + 1) < (u64)p.nodes);
  }

  __device__ int node_at(const char *places, i64 i) const {
    const i64 node = index_at(places, p.wide_places, i);
    return (u64)node < (u64)p.nodes ? node : -1;
  }

  __device__ bool bars(int node) const { return p.marked && marks[node]; }
  __device__ bool is_marked_source(int) const { return false; }

  template <typename F>
  __device__ void arcs(int node, bool entering, F f, Lane lane = {}) const {
    const i64 list = (2 * graph + (entering && !p.lists.undirected)) * p.nodes + node;
    const int *entries = p.lists.entries + 2 * graph * p.weights, last = p.lists.ends[list];
#pragma unroll 1
    for (int i = last - p.lists.sizes[list] + lane.number; i < last; i += lane.count) {
      const int place = entries[i], other = end(place ^ 1);
      const Arc arc = {entering ? other : node, entering ? node : other, place / 2, weights[place / 2]};
      if (arc.length < infinity<double>()) f(arc);
    }
  }

  template <typename F>
  __device__ void terms(const Arc &arc, F f) const { f((i64)arc.edge, 1.0); }
};

struct Lattice {
  const SearchParams &p;
  const Raster &r;
  const Reals weights;
  const char *const marks;

  __device__ Lattice(const Call &call, i64 element)
      : p(call.params<SearchParams>()), r(p.raster), weights(reals_of(call, WEIGHTS, element)), marks(call.at<char>(MARKS, element)) {}

  // NaN is a barrier.
  __device__ bool is_sound(i64 i) const { return !(weights[i] < 0); }

  __device__ int node_at(const char *places, i64 i) const {
    int node = 0;
    for (int axis = 3 - r.axes; axis < 3; axis++) {
      const i64 x = index_at(places, p.wide_places, (i + 1) * r.axes + axis - 3);
      if ((u64)x >= (u64)r.shape[axis]) return -1;
      node = node * r.shape[axis] + x;
    }
    return node;
  }

  __device__ bool bars(int) const { return false; }
  __device__ bool is_marked_source(int node) const { return p.marked && marks[node]; }

  struct Step {
    int z, y, x;
    __device__ bool is_knights() const { return y * y + x * x == 5; }
  };

  __device__ Step step(int move) const {
    const int packed = r.steps[move];
    return {(packed & 255) - 2, (packed >> 8 & 255) - 2, (packed >> 16) - 2};
  }

  __device__ int offset(Step s) const { return (s.z * (int)r.shape[1] + s.y) * (int)r.shape[2] + s.x; }

  // A knight's move passes the cell at this offset from its tail, and the one as far before its head.
  __device__ int passed(Step s) const { return offset({0, s.y / 2, s.x / 2}); }

  // The length of a move that stays on the raster. It is infinite or NaN if the move is barred.
  __device__ double length(int tail, int head, int move) const {
    if (r.per_step) return weights[move * p.nodes + tail];
    const Step s = step(move);
    double sum = weights[tail] + weights[head];
    if (s.is_knights()) {
      sum += weights[tail + passed(s)] + weights[head - passed(s)];
    } else if (!r.cut_corners) {  // a barrier anywhere in the square or cube that the move crosses bars it
      const int axes = (s.z != 0) << 2 | (s.y != 0) << 1 | (s.x != 0);
#pragma unroll 1
      for (int corner = (axes - 1) & axes; corner > 0; corner = (corner - 1) & axes) {
        const double side = weights[tail + offset({s.z * (corner >> 2), s.y * (corner >> 1 & 1), s.x * (corner & 1)})];
        if (!(side < infinity<double>())) return side;
      }
    }
    return __dmul_rn(sum, r.shares[move]);  // never fused with a caller's addition, which would change its bits
  }

  template <typename F>
  __device__ void arcs(int node, bool entering, F f, Lane lane = {}) const {
    const int layers = r.shape[0], rows = r.shape[1], columns = r.shape[2], sign = entering ? -1 : 1;
    const int line = node / columns, z = line / rows, y = line - z * rows, x = node - line * columns;
#pragma unroll 1
    for (int move = lane.number; move < r.moves; move += lane.count) {
      const Step s = step(move);
      if ((u32)(z + sign * s.z) >= (u32)layers || (u32)(y + sign * s.y) >= (u32)rows || (u32)(x + sign * s.x) >= (u32)columns) continue;
      const int tail = entering ? node - offset(s) : node, head = tail + offset(s);
      const Arc arc = {tail, head, move, length(tail, head, move)};
      if (arc.length < infinity<double>()) f(arc);
    }
  }

  template <typename F>
  __device__ void terms(const Arc &arc, F f) const {
    if (r.per_step) return f(arc.edge * p.nodes + arc.tail, 1.0);
    const Step s = step(arc.edge);
    const double share = r.shares[arc.edge];
    f((i64)arc.tail, share), f((i64)arc.head, share);
    if (s.is_knights()) f((i64)arc.tail + passed(s), share), f((i64)arc.head - passed(s), share);
  }
};
