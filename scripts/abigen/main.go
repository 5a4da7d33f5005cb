// Command abigen writes the generated files of the Go package internal/abi. scripts/go-objects runs it:
//
//	abigen HEADER OBJECTS OUT [ARCH]
//
// OBJECTS holds amd64.o and arm64.o from scripts/library-object, and wasm.go.txt from scripts/library-go.
// OUT/exports.txt lists the functions to keep. With ARCH, the other processor's files are left as they are.
// LLD names the linker.
package main

import (
	"crypto/sha256"
	"debug/macho"
	"errors"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// An arch is what differs between the processors that the direct call supports.
type arch struct {
	name     string // as in GOARCH
	binutils string // the prefix of GNU tools for it
	decode   func(mnemonic, operands string) (effect, error)
	stub     func(f function, stackBound int) string

	machoCPU     macho.Cpu
	machoSubtype uint32 // the one that stands for every model
}

var (
	amd64 = arch{"amd64", "x86_64-linux-gnu-", decodeAMD64, stubAMD64, macho.CpuAmd64, 3}
	arm64 = arch{"arm64", "aarch64-linux-gnu-", decodeARM64, stubARM64, macho.CpuArm64, 0}
)

var arches = []arch{amd64, arm64}

func main() {
	var chosen []arch
	for _, a := range arches {
		if len(os.Args) == 4 || len(os.Args) == 5 && os.Args[4] == a.name {
			chosen = append(chosen, a)
		}
	}
	if chosen == nil {
		fmt.Fprintln(os.Stderr, "usage: abigen HEADER OBJECTS OUT [amd64 | arm64]")
		os.Exit(2)
	}
	if err := generate(os.Args[1], os.Args[2], os.Args[3], chosen); err != nil {
		fmt.Fprintln(os.Stderr, "abigen:", err)
		os.Exit(1)
	}
}

// generate writes nothing until every proof has passed.
func generate(headerPath, objects, out string, chosen []arch) error {
	text, err := os.ReadFile(headerPath)
	if err != nil {
		return err
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", headerPath, err)
	}
	exports, err := readExports(filepath.Join(out, "exports.txt"))
	if err != nil {
		return err
	}
	if err := errors.Join(h.keepOnly(exports), h.fitsApple()); err != nil {
		return err
	}
	files := map[string][]byte{"pawl.h": text}
	for _, a := range chosen {
		img, bounds, err := prove(a, filepath.Join(objects, a.name+".o"), exports)
		if err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
		if files["libpawl_linux_"+a.name+".a"], err = img.archive(a, objects); err != nil {
			return err
		}
		files["libpawl_darwin_"+a.name+".a"] = img.machoArchive(a)
		files["pawl_linux_"+a.name+".syso"] = img.object(directSymbol)
		files["direct_linux_"+a.name+".s"] = directAssembly(a, h, bounds)
	}
	hash, err := hashArchives(files, out)
	if err != nil {
		return err
	}
	sources, err := portableFiles(h, filepath.Join(objects, "wasm.go.txt"))
	if err != nil {
		return err
	}
	sources["types.go"], sources["direct.go"] = typesSource(h), directSource(h)
	sources["cgo.go"], sources["cgo_hints.go"] = cgoSource(h, hash), cgoHintsSource(h)
	for name, source := range sources {
		if files[name], err = format.Source([]byte(source)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(out, name), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// readExports reads a list of C function names. A # starts a comment.
func readExports(path string) (names []string, err error) {
	text, err := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		names = append(names, strings.Fields(line)...)
	}
	return names, err
}

// hashArchives covers the archives that this run made, and those in out that it leaves alone.
func hashArchives(made map[string][]byte, out string) (sum []byte, err error) {
	hash := sha256.New()
	for _, a := range arches {
		for _, system := range []string{"linux", "darwin"} {
			name := "libpawl_" + system + "_" + a.name + ".a"
			archive, isNew := made[name]
			if !isNew {
				if archive, err = os.ReadFile(filepath.Join(out, name)); err != nil {
					return nil, err
				}
			}
			hash.Write(archive)
		}
	}
	return hash.Sum(nil), nil
}

// prove links an object into an image that is safe to call from Go, and bounds each export's stack.
func prove(a arch, object string, exports []string) (*image, map[string]int, error) {
	img, err := linkImage(object, exports)
	if err != nil {
		return nil, nil, err
	}
	listing, err := run(a.binutils+"objdump", "--disassemble", "--demangle", "--no-show-raw-insn", img.path)
	if err != nil {
		return nil, nil, err
	}
	code := newProgram(listing, a.decode)
	bounds := map[string]int{}
	for _, e := range img.exports {
		if bounds[e.Name], err = code.stackBound(e.Value); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", e.Name, err)
		}
	}
	return img, bounds, nil
}

func run(tool string, args ...string) (string, error) {
	out, err := exec.Command(tool, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %s", filepath.Base(tool), strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}
