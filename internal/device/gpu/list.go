package gpu

// A Card describes a GPU to users. Packages cuda and hip each have a type like it.
type Card = struct {
	Model        string
	Architecture string
	Memory       int
}

// List describes the GPUs that a driver sees, without starting to use any.
func List[C ~Card](d Driver) ([]C, error) {
	visible, err := d.Start()
	if err != nil {
		return nil, err
	}
	cards := make([]C, visible)
	for ordinal := range cards {
		p, err := d.Describe(ordinal)
		if err != nil {
			return nil, err
		}
		cards[ordinal] = C{p.Model, p.Arch, p.Memory}
	}
	return cards, nil
}
