package split

// Beside returns the split that cuts the same items where a plain split cuts its range, and
// gives the shares to the same workers. Axis d of the model lies along axes[d] of this range,
// which matters only if the model cuts it.
func (s *Split) Beside(model *Split, axes [3]int) Split {
	var g Grid
	var rulers [3]Ruler
	for d, a := range axes {
		if model.Parts[d] > 1 {
			g[a] = model.grid[d]
			rulers[a] = Ruler{Lo: model.Range.Lo(d), Unit: model.Unit[d], Units: model.Units(d), Scale: Unscaled}
		}
	}
	return s.On(model.first, g, rulers)
}
