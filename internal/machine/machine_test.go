package machine

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestLimitsComeFromTheGroupOrAnAncestor(t *testing.T) {
	const groups, meminfo = "sys/fs/cgroup/", "MemTotal:  8000 kB\nMemFree:  10 kB\n"
	none := math.Inf(1)
	for _, test := range []struct {
		name         string
		files        map[string]string
		bytes, cores float64
	}{
		{"not Linux", nil, 1e12, none},
		{"no limit", map[string]string{
			"proc/meminfo":        meminfo,
			"proc/self/cgroup":    "0::/\n",
			groups + "memory.max": "max\n",
			groups + "cpu.max":    "max 100000\n",
		}, 8192000, none},
		{"Slurm on v2", map[string]string{
			"proc/meminfo":                           meminfo,
			"proc/self/cgroup":                       "0::/slurm/job_7/step_0\n",
			groups + "slurm/job_7/step_0/memory.max": "max\n",
			groups + "slurm/job_7/step_0/cpu.max":    "400000 100000\n",
			groups + "slurm/job_7/memory.max":        "5000\n",
			groups + "slurm/job_7/cpu.max":           "100000 100000\n",
			groups + "slurm/memory.max":              "7000\n",
			groups + "slurm/job_8/memory.max":        "1000\n",
		}, 5000, 1},
		{"Slurm on v1", map[string]string{
			"proc/meminfo":     meminfo,
			"proc/self/cgroup": "5:cpuset:/other\n4:memory:/job_7/step_0\n2:cpu,cpuacct:/job_7/step_0\n0::/\n",
			groups + "memory/job_7/step_0/memory.limit_in_bytes": "9223372036854771712\n",
			groups + "memory/job_7/memory.limit_in_bytes":        "6000\n",
			groups + "memory/other/memory.limit_in_bytes":        "1000\n",
			groups + "cpu/job_7/step_0/cpu.cfs_quota_us":         "-1\n",
			groups + "cpu/job_7/step_0/cpu.cfs_period_us":        "100000\n",
			groups + "cpu/job_7/cpu.cfs_quota_us":                "50000\n",
			groups + "cpu/job_7/cpu.cfs_period_us":               "100000\n",
		}, 6000, 0.5},
		{"a container whose group is mounted as the root", map[string]string{
			"proc/meminfo":                          meminfo,
			"proc/self/cgroup":                      "4:memory:/docker/abc\n",
			groups + "memory/memory.limit_in_bytes": "4000\n",
		}, 4000, none},
	} {
		root := fstest.MapFS{}
		for name, text := range test.files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if bytes, cores := memory(root), quota(root); bytes != test.bytes || cores != test.cores {
			t.Errorf("%s: %g bytes and %g cores, want %g and %g", test.name, bytes, cores, test.bytes, test.cores)
		}
	}
}
