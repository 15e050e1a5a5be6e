package stray

/*want directly above a struct type*/ //celerity:kernel fast
type misspelt struct{}

func (*misspelt) Run(int) {}
