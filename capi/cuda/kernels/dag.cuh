// The derivative of one search, as a linear map on the DAG of its shortest paths. A step is a tight
// arc, which is an arc of that DAG. gocore/graph/internal/derivative has the rules for ties. The steps
// are not stored: each pass finds them again among the arcs.
#pragma once
#include "search.cuh"

template <typename Space>
struct Dag {
  const Search<Space> &s;
  const SearchParams &p;
  Team &team;
  double *const value, *const digits;  // `value` is the tangent of a node's distance, or its cotangent
  // `order` lists the nodes reached, level by level, and every step leads to a later level.
  int *const order, *const level_starts, *const waiting;  // `waiting` counts the steps that a node still waits for
  int *const entering;  // how many steps enter a node; or for TREE, the first of their edges
  int *const exponent;  // a node has digits · 2^exponent paths
  int *const hops, *const component, *const colour;
  int levels = 0;
  bool untangled = false;  // whether sort has dropped steps to break cycles

  __device__ explicit Dag(const Search<Space> &s)
      : s(s), p(s.p), team(s.team), value(s.reals(1)), digits(s.reals(2)), order(s.ints(1)), level_starts(s.ints(2)),
        waiting(s.ints(3)), entering(s.ints(4)), exponent(s.ints(5)), hops(s.ints(6)), component(s.ints(7)), colour(s.ints(8)) {}

  __device__ bool is_step(const Arc &arc) const {
    const double from = s.dist[arc.tail], gap = fabs(from + arc.length - s.dist[arc.head]);
    // This is never a fused multiply-add, so that both ends of an arc agree on whether it is a
    // step.
    const double slack = __dmul_rn(TOLERANCE, from) + __dmul_rn(TOLERANCE, arc.length);
    return gap - slack <= 0 && arc.tail != arc.head && !s.is_source[arc.head] && s.may_leave(arc.tail) &&
           (!untangled || component[arc.tail] != component[arc.head] || hops[arc.tail] < hops[arc.head]);
  }

  template <typename F>
  __device__ void steps(int node, bool into, F f, Lane lane = {}) const {
    s.space.arcs(node, into, [&](const Arc &arc) {
      if (is_step(arc)) f(arc);
    }, lane);
  }

  // Calls f with each step that has a share of its head's derivative, and that share.
  template <typename F>
  __device__ void shares(int node, bool into, F f, Lane lane = {}) const {
    steps(node, into, [&](const Arc &arc) {
      if (p.ties == Ties::TREE && arc.edge != entering[arc.head]) return;
      f(arc, p.ties == Ties::TREE    ? 1.0
             : p.ties == Ties::SPLIT ? 1.0 / entering[arc.head]
                                     : ldexp(digits[arc.tail], exponent[arc.tail] - exponent[arc.head]) / digits[arc.head]);
    }, lane);
  }

  // Visits the nodes level by level, starting from the sources. A node joins the next level when its
  // first entering step is visited, if on_first is set, and else when its last is. Reports whether
  // every reached node was visited.
  template <typename Visit>
  __device__ bool in_levels(bool on_first, Visit visit) {
    int reached = 0;
    team.share(s.nodes, [&](int node) {
      int count = 0, first = 0x7fffffff;
      if (s.is_reached(node)) reached++, steps(node, true, [&](const Arc &arc) { count++, first = arc.edge < first ? arc.edge : first; });
      waiting[node] = on_first ? 1 : count, entering[node] = p.ties == Ties::TREE ? first : count;
      if (s.is_source[node]) order[team.count(0)] = node;
    });
    if (reached > 0) team.count(1, reached);
    const Tally found = team.meet();
    int begin = 0, end = found.counts[0];
    for (levels = 0; begin < end && !team.is_late(); levels++) {
      if (team.me == 0) level_starts[levels] = begin, level_starts[levels + 1] = end;
      team.share_arcs(order + begin, end - begin, [&](int node, Lane lane) {
        if (lane.number == 0) visit(node);
        steps(node, false, [&](const Arc &arc) {
          if (atomicAdd(&waiting[arc.head], -1) == 1) order[end + team.count(0)] = arc.head;
        }, lane);
      });
      begin = end, end += team.meet().counts[0];
    }
    return begin == found.counts[1];
  }

  __device__ void count_paths(int node) const {
    double sum = s.is_source[node];
    int power = 0, more;
    steps(node, true, [&](const Arc &arc) {
      const int common = exponent[arc.tail] > power ? exponent[arc.tail] : power;
      sum = ldexp(sum, power - common) + ldexp(digits[arc.tail], exponent[arc.tail] - common), power = common;
    });
    digits[node] = frexp(sum, &more), exponent[node] = power + more;
  }

  __device__ void push(int node) const {
    const Reals tangent = s.operand(GIVEN);
    double sum = 0;
    shares(node, true, [&](const Arc &arc, double share) {
      double change = 0;
      s.space.terms(arc, [&](i64 i, double factor) { change += tangent[i] * factor; });
      sum += share * (value[arc.tail] + change);
    });
    value[node] = sum;
  }

  // Sorts the nodes topologically, and for a JVP sets each node's value to the change in its distance.
  // It reports whether it succeeded.
  __device__ bool sort() {
    for (;;) {
      const bool acyclic = in_levels(false, [&](int node) {
        if (p.ties == Ties::PATHS) count_paths(node);
        if (p.task == Task::FIND_JVP) push(node);
      });
      if (acyclic || untangled || !find_components()) return acyclic;
      // Within a strongly connected component, keep a step only if its head is more hops from a source than its tail.
      if (!in_levels(true, [&](int node) { hops[node] = levels; })) return false;
      untangled = true;
    }
  }

  // Calls f with the other end of each step that is short enough to lie on a cycle of steps. Such a
  // cycle is no longer than the sum of its steps' tolerances.
  template <typename F>
  __device__ void flat_steps(int node, bool into, F f) const {
    steps(node, into, [&](const Arc &arc) {
      if (arc.length <= 4 * TOLERANCE * s.nodes * s.dist[node]) f(into ? arc.tail : arc.head);
    });
  }

  // Applies a rule to each node that has no component yet. It returns true if the rule held for some
  // node and the team is not late.
  template <typename Rule>
  __device__ bool sweep(Rule rule) {
    bool any = false;
    team.share(s.nodes, [&](int node) { any |= component[node] < 0 && rule(node); });
    if (any) team.count(0);
    return team.meet().counts[0] > 0 && !team.is_late();
  }

  // Finds the strongly connected components by colouring (Orzan, 2004). Each unassigned node is
  // coloured with the greatest node that reaches it. The nodes of colour c that lead back to node c are
  // a component. That takes many sweeps on long chains, so it returns false if the team is late.
  __device__ bool find_components() {
    team.share(s.nodes, [&](int node) { component[node] = s.is_reached(node) ? -1 : node; });
    while (sweep([&](int node) { return colour[node] = node, true; })) {
      while (sweep([&](int node) {
        int greatest = colour[node];
        flat_steps(node, true, [&](int tail) {
          const int offered = component[tail] < 0 ? peek(colour[tail]) : 0;
          greatest = offered > greatest ? offered : greatest;
        });
        return greatest > colour[node] && (poke(colour[node], greatest), true);
      })) {}
      while (sweep([&](int node) {
        bool joins = colour[node] == node;
        flat_steps(node, false, [&](int head) { joins |= peek(component[head]) == colour[node]; });
        return joins && (poke(component[node], colour[node]), true);
      })) {}
    }
    return !team.is_late();
  }

  __device__ void store_changes() const {
    const Reals out = s.operand(DERIVATIVE);
    team.share((int)p.columns, [&](int column) {
      const int node = s.node_of(column);
      out.set(s.place_of(column), s.is_within(node) ? value[node] : 0);
    });
  }

  // The transpose of push. It adds the gradient to p.sums.
  __device__ void pull() {
    const Reals cotangent = s.operand(GIVEN);
    double *const sums = p.sums + s.element * p.weights;
    team.share(s.nodes, [&](int node) { value[node] = 0; });
    team.meet();
    team.share((int)p.columns, [&](int column) {
      const int node = s.node_of(column);
      if (s.is_within(node)) atomicAdd(&value[node], cotangent[s.place_of(column)]);
    });
    for (int level = levels - 1; level >= 0; level--) {
      team.meet();
      team.share_arcs(order + level_starts[level], level_starts[level + 1] - level_starts[level], [&](int node, Lane lane) {
        double sum = 0;
        shares(node, false, [&](const Arc &arc, double share) {
          const double flow = share * value[arc.head];
          sum += flow;
          if (flow != 0) s.space.terms(arc, [&](i64 k, double factor) { atomicAdd(&sums[k], flow * factor); });
        }, lane);
        if (sum != 0) atomicAdd(&value[node], sum);
      });
    }
  }
};
