package intest

/*want move it to a file*/ //celerity:kernel
type inTest struct{}

func (*inTest) Run(int) {}
