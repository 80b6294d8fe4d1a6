//go:build cuda

package cuda

import (
	"embed"
	"fmt"
	"regexp"
	"sync"

	"gorgonia.org/cu"
)

// The driver compiles a module whole when it is loaded, so there are several small ones.
//
//go:embed ptx
var ptx embed.FS

func ptxPath(module string) string { return "ptx/" + module + ".ptx" }

// modules maps a moduleKey to its *module.
var modules sync.Map

type moduleKey struct {
	context cu.CUContext
	name    string
}

// A module has a lock of its own, so that a device does not wait while another device loads.
type module struct {
	sync.Mutex
	kernels map[string]cu.Function
}

// loadModule returns a module's kernels in the current context, by name.
func loadModule(name string) (map[string]cu.Function, error) {
	context, err := cu.CurrentContext()
	if err != nil {
		return nil, err
	}
	found, _ := modules.LoadOrStore(moduleKey{context, name}, new(module))
	m := found.(*module)
	m.Lock()
	defer m.Unlock()
	if m.kernels == nil {
		if m.kernels, err = compile(name); err != nil {
			return nil, fmt.Errorf("the kernels need compute capability %d.%d and a CUDA %d.%d driver, or set GOPHAX_CUDA=0: %w",
				leastCapability/10, leastCapability%10, leastDriver/1000, leastDriver%1000/10, err)
		}
	}
	return m.kernels, nil
}

var entryPoint = regexp.MustCompile(`\.entry (\w+)\(`)

// compile loads a module and looks up all its kernels, since a lazy driver loads none until it is looked up.
func compile(name string) (map[string]cu.Function, error) {
	text, err := ptx.ReadFile(ptxPath(name))
	if err != nil {
		return nil, err
	}
	loaded, err := cu.LoadData(string(text))
	if err != nil {
		return nil, err
	}
	kernels := map[string]cu.Function{}
	for _, entry := range entryPoint.FindAllSubmatch(text, -1) {
		if kernels[string(entry[1])], err = loaded.Function(string(entry[1])); err != nil {
			return nil, err
		}
	}
	return kernels, nil
}
