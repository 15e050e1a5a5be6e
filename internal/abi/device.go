package abi

import (
	"io/fs"

	"github.com/celerity-go/celerity/internal/launch"
)

func (c *code) DeviceSource() string {
	source, _ := fs.ReadFile(c.files, DeviceFile)
	return string(source)
}

func (c *code) Variants() []string { return nil }

func (c *code) Plan(*launch.Launch, *launch.Target, *launch.Plan) {}

func (c *code) Fault(*launch.FaultRecord) error { return nil }
