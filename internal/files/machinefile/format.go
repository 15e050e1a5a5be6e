package machinefile

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/celerity-go/celerity/internal/model/machine"
)

// Format returns the file of a machine, with its figures rounded. The comment
// goes on top, and sources, by keys such as "device.wide_rate", beside the figures.
//
// The TOML library writes no comments, and a figure needs its source.
func Format(m *machine.Model, comment string, sources map[string]string) ([]byte, error) {
	var out bytes.Buffer
	for line := range strings.Lines(comment) {
		fmt.Fprintln(&out, "#", strings.TrimSpace(line))
	}
	head := struct {
		Version int    `toml:"version"`
		Name    string `toml:"name"`
		Backend string `toml:"backend"`
	}{Version, m.Name, m.Backend}
	if err := toml.NewEncoder(&out).Encode(head); err != nil {
		return nil, err
	}
	for table, figures := range reflect.ValueOf(*m).Fields() {
		figures = reflect.Indirect(figures)
		if figures.Kind() != reflect.Struct {
			continue
		}
		name := table.Tag.Get("toml")
		fmt.Fprintf(&out, "\n[%s]\n", name)
		for field, value := range figures.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if source := sources[name+"."+key]; !value.IsZero() || source != "" {
				out.WriteString(formatFigure(key, value, source))
			}
		}
	}
	_, err := Parse(out.Bytes())
	return out.Bytes(), err
}

func formatFigure(key string, value reflect.Value, source string) string {
	if source != "" {
		source = " # " + source
	}
	switch v := value.Interface().(type) {
	case float64:
		return fmt.Sprintf("%s = %.4g%s\n", key, v, source)
	case machine.Bandwidths:
		text := fmt.Sprintf("%s = [%s\n", key, source)
		for _, p := range v {
			text += fmt.Sprintf("  { bytes = %.4g, bandwidth = %.4g },\n", p.Bytes, p.Bandwidth)
		}
		return text + "]\n"
	}
	return fmt.Sprintf("%s = %v%s\n", key, value, source)
}
