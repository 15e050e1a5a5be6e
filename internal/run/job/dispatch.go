package job

import (
	"github.com/celerity-go/celerity/internal/device"
	"github.com/celerity-go/celerity/internal/plan/partition"
	"github.com/celerity-go/celerity/internal/plan/route"
	"github.com/celerity-go/celerity/internal/transport/collective"
)

// dispatcher returns what chooses the algorithms of collectives, or nil if they are
// off. A learned model may also choose among the available vendors' collectives.
func (j *Job) dispatcher(info device.Info, available ...collective.Algorithm) route.Dispatcher {
	d := &dispatcher{segments: j.Test.Segments}
	if c := j.Costs(); c != nil {
		d.formula.Links = &c.Links
	} else {
		// Of the usual figures, only the cost of a copy sets a GPU far apart from a CPU.
		links := collective.UsualLinks
		links.PerCopy, d.formula.Links = partition.Guess(info.HostAddressable).Copy, &links
	}
	d.first = d.formula
	switch j.Collectives {
	case "off":
		return nil
	case "auto":
		d.first.Model, d.first.Extra = j.Model, available
	default: // a real run does not start unless the forced algorithm is available
		d.first.Forced = collective.Algorithm(j.Collectives)
		d.first.Extra = []collective.Algorithm{d.first.Forced}
	}
	return d
}

// A dispatcher chooses in two ways: first follows the settings, which may force an algorithm
// or name a learned model, and formula goes by estimated costs alone.
type dispatcher struct {
	first, formula collective.Dispatcher
	segments       int // for tests: unless 0, every collective has this many segments, however small it is
}

func (d *dispatcher) Choose(p collective.Problem) collective.Choice { return d.cut(d.first.Choose(p)) }
func (d *dispatcher) Formula(p collective.Problem) collective.Choice {
	return d.cut(d.formula.Choose(p))
}

func (d *dispatcher) cut(c collective.Choice) collective.Choice {
	if d.segments > 0 {
		c.Segments = d.segments
	}
	return c
}
