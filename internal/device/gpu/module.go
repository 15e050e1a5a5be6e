package gpu

import (
	"crypto/sha256"
	"fmt"

	"github.com/celerity-go/celerity/internal/device/gpu/rtc"
	"github.com/celerity-go/celerity/internal/model/launch"
)

// A variant is one way of compiling a kernel.
type variant struct {
	kernel   *launch.Kernel
	defines  string
	fastMath bool
}

// A module is machine code that is loaded on one GPU.
type module struct {
	handle    Module
	functions map[string]Function
}

// module returns a variant's code on the active GPU. Kernels with one source
// share a module, and GPUs of one architecture share a compilation.
func (b *backend) module(c *card, v variant) (*module, error) {
	if m := c.kernels[v]; m != nil {
		return m, nil
	}
	request := rtc.Request{Source: v.kernel.Code.DeviceSource(), Arch: c.Arch, Defines: v.defines, FastMath: v.fastMath}
	key := digest(sha256.Sum256([]byte(b.compiler.Fingerprint(request))))
	if c.modules[key] == nil {
		image, err := b.image(key, request)
		if err != nil {
			return nil, fmt.Errorf("cannot compile the kernel for %s: %w", c.Arch, err)
		}
		handle, err := b.driver.Load(image)
		if err != nil {
			return nil, err
		}
		c.modules[key] = &module{handle, map[string]Function{}}
	}
	c.kernels[v] = c.modules[key]
	return c.modules[key], nil
}

// image returns machine code from memory, from the disk or from the compiler.
func (b *backend) image(key digest, request rtc.Request) (image []byte, err error) {
	if b.images[key] == nil {
		b.images[key], err = cached(cacheFolder(), key, func() ([]byte, error) {
			out, err := b.compiler.Compile(request)
			return out.Image, err
		})
	}
	return b.images[key], err
}

func (b *backend) function(m *module, name string) (Function, error) {
	if f := m.functions[name]; f != nil {
		return f, nil
	}
	f, err := b.driver.Function(m.handle, name)
	if err != nil {
		return nil, fmt.Errorf("entry point %s: %w", name, err)
	}
	m.functions[name] = f
	return f, nil
}
