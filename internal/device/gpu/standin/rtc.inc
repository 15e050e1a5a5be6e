// The functions that NVRTC and hipRTC share but for their prefix.

static Program &from(RTC(Program) p) { return *reinterpret_cast<Program *>(p); }
static RTC(Result) size_of(const std::string &product, size_t *size) { return *size = product.size(), RTC_RESULT(SUCCESS); }
static RTC(Result) fetch(const std::string &product, char *out) { return product.copy(out, product.size()), RTC_RESULT(SUCCESS); }

RTC(Result) RTC(Version)(int *major, int *minor) { return *major = *minor = 0, RTC_RESULT(SUCCESS); }
const char *RTC(GetErrorString)(RTC(Result)) { return "the stand-in could not compile the source"; }

RTC(Result) RTC(CreateProgram)(RTC(Program) *p, const char *source, const char *, int, RTC_STRINGS, RTC_STRINGS) {
	*p = reinterpret_cast<RTC(Program)>(new Program{source, "", ""});
	return RTC_RESULT(SUCCESS);
}
RTC(Result) RTC(DestroyProgram)(RTC(Program) *p) { return delete &from(*p), RTC_RESULT(SUCCESS); }
RTC(Result) RTC(CompileProgram)(RTC(Program) p, int count, RTC_STRINGS options) {
	return from(p).compile(count, options) ? RTC_RESULT(SUCCESS) : RTC_RESULT(ERROR_COMPILATION);
}
RTC(Result) RTC(GetProgramLogSize)(RTC(Program) p, size_t *size) { return size_of(from(p).log + '\0', size); }
RTC(Result) RTC(GetProgramLog)(RTC(Program) p, char *out) { return fetch(from(p).log + '\0', out); }
