// Command abigen writes the generated files of the Go package internal/abi. scripts/go-objects runs it:
//
//	abigen HEADER OBJECTS OUT
//
// OBJECTS holds amd64.o and arm64.o from scripts/library-object. LLD names the linker.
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

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: abigen HEADER OBJECTS OUT")
		os.Exit(2)
	}
	if err := generate(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, "abigen:", err)
		os.Exit(1)
	}
}

// generate writes nothing until every proof has passed.
func generate(headerPath, objects, out string) error {
	text, err := os.ReadFile(headerPath)
	if err != nil {
		return err
	}
	h, err := parseHeader(string(text))
	if err != nil {
		return fmt.Errorf("%s: %w", headerPath, err)
	}
	if err := h.fitsApple(); err != nil {
		return err
	}
	files := map[string][]byte{"pawl.h": text}
	archives := sha256.New()
	for _, a := range []arch{amd64, arm64} {
		img, bounds, err := prove(a, filepath.Join(objects, a.name+".o"))
		if err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
		if err := h.declaresExactly(img.exports); err != nil {
			return err
		}
		archive, err := img.archive(a, objects)
		if err != nil {
			return err
		}
		darwin := img.machoArchive(a)
		archives.Write(archive)
		archives.Write(darwin)
		files["libpawl_linux_"+a.name+".a"] = archive
		files["libpawl_darwin_"+a.name+".a"] = darwin
		files["pawl_linux_"+a.name+".syso"] = img.object(directSymbol)
		files["direct_linux_"+a.name+".s"] = directAssembly(a, h, bounds)
	}
	for name, source := range map[string]string{
		"types.go":  typesSource(h),
		"direct.go": directSource(h),
		"cgo.go":    cgoSource(h, archives.Sum(nil)),
	} {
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

// prove links an object into an image that is safe to call from Go, and bounds each export's stack.
func prove(a arch, object string) (*image, map[string]int, error) {
	img, err := linkImage(object)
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
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		err = fmt.Errorf("%s: %s", filepath.Base(tool), strings.TrimSpace(string(exit.Stderr)))
	}
	return string(out), err
}
