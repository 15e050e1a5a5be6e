// The run-time compiler: g++ turns device source into a shared library, whose
// bytes are the image. So a backend's disk cache works as it does with a GPU.

#include <cctype>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "standin.h"

namespace standin {
namespace {

std::string for_shell(const std::string &word) {
	std::string text = " '";
	for (char c : word) text += c == '\'' ? std::string("'\\''") : std::string(1, c);
	return text + "'";
}

bool shell(const std::string &command, std::string &log) {
	FILE *pipe = popen((command + " 2>&1").c_str(), "re");
	if (!pipe) return false;
	for (int c; (c = getc(pipe)) != EOF;) log += char(c);
	return pclose(pipe) == 0;
}

std::string contents(const std::string &path) {
	std::ostringstream text;
	text << std::ifstream(path, std::ios::binary).rdbuf();
	return text.str();
}

// parenthesised returns the text from a '(' to its ')'.
std::string parenthesised(const std::string &text, size_t open) {
	size_t end = open;
	for (int depth = 0; end < text.size() && (depth += (text[end] == '(') - (text[end] == ')')) > 0;) end++;
	return text.substr(open, end + 1 - open);
}

// entry returns the line that exports the kernel of a declaration.
std::string entry(std::string declaration) {
	size_t at = declaration.find("standin_bounds");
	std::string bounds = at == std::string::npos ? "1024" : parenthesised(declaration, declaration.find('(', at));
	while ((at = declaration.find("__attribute__")) != std::string::npos) {
		size_t open = declaration.find('(', at);
		declaration.erase(at, open - at + parenthesised(declaration, open).size());
	}
	size_t end = declaration.find_last_not_of(" \t\n", declaration.find('(') - 1) + 1, start = end;
	while (start > 0 && (isalnum(declaration[start - 1]) || declaration[start - 1] == '_')) start--;
	return "\nSTANDIN_ENTRY(" + declaration.substr(start, end - start) + ", " + bounds + ")";
}

std::string entries(const std::string &preprocessed) {
	std::string lines;
	for (size_t at = 0; (at = preprocessed.find("standin_kernel", at)) != std::string::npos;) {
		size_t start = preprocessed.find_last_of(";{}", at) + 1;
		at = preprocessed.find_first_of(";{", at);
		if (at != std::string::npos && preprocessed[at] == '{') lines += entry(preprocessed.substr(start, at - start));
	}
	return lines + "\n";
}

std::string compiler_command(int count, const char *const *options) {
	std::string command = "g++ -std=c++17 -w -nostdinc -DSTANDIN_LANES=" + std::to_string(vendor.lanes) + " " + vendor.macros +
	                      " -include" + for_shell(STANDIN_FOLDER "/prelude.h") +
	                      " -O2 -fno-tree-vectorize" // whose complex products are fused in gcc 12, whatever the options
	                      " -fPIC -fno-exceptions -fno-strict-aliasing -fno-math-errno -fno-gnu-unique -fno-semantic-interposition"
	                      " -fsanitize=alignment -fsanitize-undefined-trap-on-error -fmax-errors=5";
#ifdef __x86_64__
	if (__builtin_cpu_supports("fma")) command += " -mfma"; // so that a forgotten option changes the bits
#endif
	bool strict = false;
	for (int i = 0; i < count; i++) {
		strict |= !strcmp(options[i], vendor.strict_option);
		if (!strncmp(options[i], "-D", 2)) command += for_shell(options[i]);
	}
	return command + (strict ? " -ffp-contract=off" : " -ffp-contract=fast");
}

} // namespace

bool Program::compile(int count, const char *const *options) {
	std::string folder = std::filesystem::temp_directory_path() / "standin-XXXXXX";
	if (!mkdtemp(folder.data())) violation("cannot make %s", folder.c_str());
	std::string command = "cd" + for_shell(folder) + " && " + compiler_command(count, options) + " kernel.cc";
	std::ofstream(folder + "/kernel.cc") << source;
	bool ok = shell(command + " -E -P -o kernel.ii", log);
	if (ok) {
		std::ofstream(folder + "/kernel.cc", std::ios::app) << entries(contents(folder + "/kernel.ii"));
		ok = shell(command + " -shared -nodefaultlibs -lm -lc -lgcc -o kernel.so", log);
	}
	if (ok) image = contents(folder + "/kernel.so");
	std::filesystem::remove_all(folder);
	return ok;
}

} // namespace standin
