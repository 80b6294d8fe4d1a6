// Package machine reports how much memory and how many cores the process may use.
//
// On Linux, a limit on the process's control group counts, and so does one on any ancestor of that
// group, which is where Slurm and systemd set them. Both cgroup v1 and v2 are read.
package machine

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Memory returns the bytes of memory that the process may use. The system would map more than that, but
// kill the process when it wrote there. If the system gives no figure, this is a terabyte.
var Memory = sync.OnceValue(func() float64 { return memory(os.DirFS("/")) })

// Cores returns the number of cores that the process may use, with a quota rounded up.
// GOMAXPROCS alone would not do: it is at least 2 under any quota, and ignores ancestor groups' quotas.
func Cores() int { return int(min(float64(runtime.GOMAXPROCS(0)), math.Ceil(quota(os.DirFS("/"))))) }

func memory(root fs.FS) float64 {
	limit := 1e12
	if kilobytes := number(root, "proc/meminfo", 1); kilobytes > 0 { // the first line is MemTotal
		limit = 1024 * kilobytes
	}
	for _, group := range controlGroups(root, "memory") {
		for _, file := range []string{"memory.max", "memory.limit_in_bytes"} {
			if bytes := number(root, path.Join(group, file), 0); bytes > 0 {
				limit = min(limit, bytes)
			}
		}
	}
	return limit
}

// quota returns the least CPU quota, in cores, or +Inf if there is none.
func quota(root fs.FS) float64 {
	cores := math.Inf(1)
	for _, group := range controlGroups(root, "cpu") {
		read := func(file string, word int) float64 { return number(root, path.Join(group, file), word) }
		time := max(read("cpu.max", 0), read("cpu.cfs_quota_us", 0))
		period := max(read("cpu.max", 1), read("cpu.cfs_period_us", 0))
		if time > 0 && period > 0 {
			cores = min(cores, time/period)
		}
	}
	return cores
}

// controlGroups returns the folders of the process's group for a controller, and of its ancestors.
// Some may not exist, since a container can mount its own group as the root.
func controlGroups(root fs.FS, controller string) (folders []string) {
	text, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		// A line is "id:controllers:group". In v2, the list of controllers is empty.
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		mount := "sys/fs/cgroup"
		if slices.Contains(strings.Split(controllers, ","), controller) {
			mount = path.Join(mount, controller)
		} else if controllers != "" {
			continue
		}
		for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
			folders = append(folders, path.Join(mount, group))
		}
		folders = append(folders, mount)
	}
	return folders
}

// number parses the word at an index in a file. It returns 0 if the word is missing or is no number, like "max".
func number(root fs.FS, file string, word int) (value float64) {
	text, _ := fs.ReadFile(root, file)
	if words := strings.Fields(string(text)); word < len(words) {
		value, _ = strconv.ParseFloat(words[word], 64)
	}
	return value
}
