package symbolic

import (
	"slices"

	"gophax/internal/digraph"
	"gophax/internal/frontal"
	"gophax/internal/scratch"
)

// A Task is a list of fronts that one thread factors in order. It is either some small subtrees of the
// assembly tree, or a path of fronts above those. The tasks of one stage may run at the same time.
type Task struct {
	Fronts    []int32
	StackSize int // the most values that their contribution blocks hold at once
	Exports   int // how many of those blocks go to a front of another task
}

// ContributionSize returns how many values a contribution block of some order holds.
func (a *Analysis) ContributionSize(order int) int {
	if a.Symmetric() {
		return order * (order + 1) / 2
	}
	return order * order
}

// schedule divides the fronts among tasks and stages. It does not depend on the number of threads.
func (a *Analysis) schedule(mem *scratch.Arena) {
	var temporary scratch.Arena
	defer temporary.Reset()
	a.assignTasks(&temporary)
	taskOf, height := scratch.Zeros[int32](&temporary, max(len(a.Fronts), len(a.Tasks))), make([]int, len(a.Tasks))
	for i := range a.Fronts {
		f := &a.Fronts[i]
		for c := f.Child; c != frontal.None; c = a.Fronts[c].Sibling {
			if child := &a.Fronts[c]; child.Task == f.Task {
				height[f.Task] -= a.ContributionSize(child.Border())
			} else {
				a.Tasks[child.Task].Exports++
			}
		}
		t := &a.Tasks[f.Task]
		taskOf[i], height[f.Task] = f.Task, height[f.Task]+a.ContributionSize(f.Border())
		t.StackSize = max(t.StackSize, height[f.Task])
	}
	sorted := digraph.SortByGroup(mem, digraph.UpTo(&temporary, len(a.Fronts)), taskOf)
	for number := range a.Tasks {
		count, _ := slices.BinarySearchFunc(sorted, int32(number+1), func(front, task int32) int { return int(taskOf[front] - task) })
		a.Tasks[number].Fronts, sorted = sorted[:count], sorted[count:]
	}
}

// assignTasks gives each front a task, and each task a stage. The cost of a front is estimated
// in multiplications: its size² for each pivot, 16 size² to assemble it, and 2000 of overhead.
func (a *Analysis) assignTasks(mem *scratch.Arena) {
	var stageOf []int
	work, total := scratch.Zeros[float64](mem, len(a.Fronts)), 0.0 // of each subtree
	for i := range a.Fronts {
		f := &a.Fronts[i]
		own := float64(f.Size)*float64(f.Size)*float64(f.Pivots()+16) + 2000
		work[i], total = work[i]+own, total+own
		if f.Parent != frontal.None {
			work[f.Parent] += work[i]
		}
	}
	newTask := func(stage int) int32 {
		if stage == len(a.Stages) {
			a.Stages = append(a.Stages, nil)
		}
		number := int32(len(a.Tasks))
		a.Tasks, stageOf, a.Stages[stage] = append(a.Tasks, Task{}), append(stageOf, stage), append(a.Stages[stage], number)
		return number
	}
	small, subtrees, load := max(total/96, 2e6), newTask(0), 0.0
	for i := range a.Fronts {
		f := &a.Fronts[i]
		if work[i] <= small {
			// Small subtrees share a task of the first stage until it has enough work.
			if f.Task = subtrees; f.Parent == frontal.None || work[f.Parent] > small {
				if load += work[i]; load > small/2 && i+1 < len(a.Fronts) {
					subtrees, load = newTask(0), 0
				}
			}
			continue
		}
		// Any other front joins the task of the child whose stage is latest. If several children are in
		// that stage, or all are small subtrees, it begins a task in the next stage.
		last, ties := 0, 2
		for c := f.Child; c != frontal.None; c = a.Fronts[c].Sibling {
			if stage := stageOf[a.Fronts[c].Task]; stage > last {
				last, ties, f.Task = stage, 1, a.Fronts[c].Task
			} else if stage == last {
				ties++
			}
		}
		if ties > 1 {
			f.Task = newTask(last + 1)
		}
	}
}

// Ghosts are private copies of the rows that a task updates in forward substitution but does not eliminate.
// They are numbered from N on. When a stage ends, its tasks' ghosts are added to the real rows in a fixed
// order, so the result does not depend on the threads.
type Ghosts struct {
	// ByTask lists, for each task, the positions of the real rows that its ghosts stand for. ByFront lists,
	// for each front, the numbers of the ghosts that replace its last rows.
	ByTask, ByFront digraph.Graph
}

func (a *Analysis) findGhosts(mem *scratch.Arena) *Ghosts {
	var temporary scratch.Arena
	defer temporary.Reset()
	owner, ghostOf := scratch.Make[int32](&temporary, a.N), scratch.Zeros[int32](&temporary, a.N)
	for _, f := range a.Fronts {
		for j := f.Lo; j < f.Hi; j++ {
			owner[j] = f.Task
		}
	}
	first := scratch.Zeros[int32](mem, len(a.Fronts)+1)
	for i, f := range a.Fronts {
		for k := f.FirstRow + int(f.Size) - 1; owner[a.Rows[k]] != f.Task; k-- {
			first[i+1]++
		}
	}
	g := &Ghosts{ByFront: digraph.Graph{First: first, Head: scratch.Make[int32](mem, int(digraph.RunningSum(first)))}}
	g.ByTask.First = scratch.Zeros[int32](mem, len(a.Tasks)+1)
	positions := scratch.Make[int32](&temporary, len(g.ByFront.Head))[:0]
	for number, task := range a.Tasks {
		for _, i := range task.Fronts {
			ghosts := g.ByFront.Heads(i)
			for k, position := range a.Rows[a.Fronts[i].FirstRow+int(a.Fronts[i].Size)-len(ghosts):][:len(ghosts)] {
				if ghostOf[position] < int32(a.N)+g.ByTask.First[number] {
					ghostOf[position], positions = int32(a.N+len(positions)), append(positions, position)
				}
				ghosts[k] = ghostOf[position]
			}
		}
		g.ByTask.First[number+1] = int32(len(positions))
	}
	g.ByTask.Head = append(scratch.Make[int32](mem, len(positions))[:0], positions...)
	return g
}
