package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// This file writes the Go functions that call a translation.
//
// The library reaches bytes and opaque structs in place. Any other value is copied, because on 32-bit and big-endian
// ports Go lays it out otherwise than the library does. A pointer to such values is to an array if a size_t follows it.

// roomyItems is how many items of an array a call has room for on its stack. A longer array is copied to the heap,
// but its items can hold no more pointers than this many could.
const roomyItems = 16

// A cell is one integer, pointer or array of bytes in a C value.
type cell struct {
	path         string // from the Go value, as in .Quota.Limit
	goType       string
	offset, size int
	pointer      bool
	bytes        bool
}

// A layout is where a 64-bit C compiler puts a value's cells.
type layout struct {
	cells       []cell
	size, align int
}

func (h *header) layoutOf(v variable) layout {
	s, isScalar := h.scalars[v.cType]
	switch {
	case v.length != 0 && !v.pointer && s.goType == "uint8":
		return layout{[]cell{{size: v.length, bytes: true}}, v.length, 1}
	case v.length == 0 && v.pointer:
		return layout{[]cell{{size: 8, pointer: true}}, 8, 8}
	case v.length == 0 && isScalar:
		return layout{[]cell{{goType: s.goType, size: s.size}}, s.size, s.size}
	}
	whole := layout{align: 1}
	add := func(path string, member variable) {
		part := h.layoutOf(member)
		start := roundUp(whole.size, part.align)
		for _, c := range part.cells {
			c.path, c.offset = path+c.path, start+c.offset
			whole.cells = append(whole.cells, c)
		}
		whole.size, whole.align = start+part.size, max(whole.align, part.align)
	}
	for i := range v.length {
		add(fmt.Sprintf("[%d]", i), variable{cType: v.cType, pointer: v.pointer})
	}
	if v.length == 0 {
		for _, field := range h.typedef(v.cType).fields {
			add("."+exportedName(field.cName), field)
		}
	}
	whole.size = roundUp(whole.size, whole.align)
	return whole
}

// isReachedInPlace says whether the library and Go agree on what the pointer p points to, on every port.
func (h *header) isReachedInPlace(p variable) bool {
	return p.cType == "void" || h.scalars[p.cType].size == 1 || h.hasType(p.cType) && h.typedef(p.cType).isOpaque()
}

// A wrapper is the parts of one Go function.
type wrapper struct {
	regions        []string // the pointer of each that is known at the start
	spareRegions   int      // for the pointers inside arguments
	args           []string
	room, in, back strings.Builder
}

// region gives the library an address for p.
func (w *wrapper) region(p string) int {
	w.regions = append(w.regions, p)
	return len(w.regions) - 1
}

// mostRegions counts the stack too.
func (w *wrapper) mostRegions() int { return len(w.regions) + w.spareRegions + 1 }

// portableFiles returns the transport's files by name, given the path of what wasm2go wrote.
func portableFiles(h *header, library string) (map[string]string, error) {
	text, err := os.ReadFile(library)
	if err != nil {
		return nil, err
	}
	core, err := parseTranslation(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", library, err)
	}
	wrappers, err := wrappersSource(h, core)
	if err != nil {
		return nil, err
	}
	return map[string]string{"portable.go": wrappers, "portable_core.go": core.source()}, nil
}

func wrappersSource(h *header, core *translation) (string, error) {
	var b strings.Builder
	b.WriteString("// Transport names the way that this build calls the library.\nconst Transport = \"portable\"\n")
	copiers := map[string]string{}
	for _, f := range h.functions {
		w := &wrapper{regions: []string{"dataRegion"}}
		for i, p := range f.params {
			switch name := localName(p.cName); {
			case !p.pointer:
				w.args = append(w.args, fmt.Sprintf("int%d(%s)", max(32, 8*p.size), name))
			case h.isReachedInPlace(p):
				w.args = append(w.args, fmt.Sprintf("addressIf(%s != nil, %d)", name, w.region("unsafe.Pointer("+name+")")))
			case i+1 < len(f.params) && f.params[i+1].goType == "uintptr":
				w.copyArray(p, localName(f.params[i+1].cName), h.layoutOf(variable{cType: p.cType}), copiers)
			default:
				w.copyOne(p, h.layoutOf(variable{cType: p.cType}), copiers)
			}
		}
		stackSize, err := core.enter(f.cName, w.mostRegions())
		if err != nil {
			return "", fmt.Errorf("%s: %w", f.cName, err)
		}
		b.WriteString(w.source(f, stackSize))
	}
	for _, name := range slices.Sorted(maps.Keys(copiers)) {
		b.WriteString(copiers[name])
	}
	return goFile(packageClause(portableTags), b.String()), nil
}

// copyOne copies an output in as well, since the library may leave it unwritten.
func (w *wrapper) copyOne(p variable, l layout, copiers map[string]string) {
	name := localName(p.cName)
	at := fmt.Sprintf("unsafe.Pointer(&%sCopy)", name)
	w.room.WriteString(declareBytes(name+"Copy", l.size))
	w.args = append(w.args, fmt.Sprintf("addressIf(%s != nil, %d)", name, w.region(at)))
	fmt.Fprintf(&w.in, "if %s != nil {\n%s}\n", name, w.copyIn(p, l, copiers, at, name, 1))
	if !p.readOnly {
		fmt.Fprintf(&w.back, "if %s != nil {\n%s(%s, %[1]s)\n}\n", name, copier("load", p, l, copiers), at)
	}
}

func (w *wrapper) copyArray(p variable, count string, l layout, copiers map[string]string) {
	name := localName(p.cName)
	fmt.Fprintf(&w.room, "var %sRoom [%d * %d]byte\n", name, roomyItems, l.size)
	fmt.Fprintf(&w.room, "%sItems := itemsAt(%[1]s, %s)\n", name, count)
	fmt.Fprintf(&w.room, "%sCopy := roomFor(%[1]sRoom[:], len(%[1]sItems)*%d)\n", name, l.size)
	w.args = append(w.args, fmt.Sprintf("addressIf(%s != nil, %d)", name, w.region(name+"Copy")))
	at, item := fmt.Sprintf("unsafe.Add(%sCopy, i*%d)", name, l.size), "&"+name+"Items[i]"
	fmt.Fprintf(&w.in, "for i := range %sItems {\n%s}\n", name, w.copyIn(p, l, copiers, at, item, roomyItems))
	if !p.readOnly {
		fmt.Fprintf(&w.back, "for i := range %sItems {\n%s(%s, %s)\n}\n", name, copier("load", p, l, copiers), at, item)
	}
}

// copyIn copies one of at most so many items. Its pointers get their regions here in the wrapper: were a helper to
// store them, all that they point to would escape to the heap.
func (w *wrapper) copyIn(p variable, l layout, copiers map[string]string, at, item string, items int) string {
	text := fmt.Sprintf("%s(%s, %s)\n", copier("store", p, l, copiers), at, item)
	for _, c := range l.cells {
		if c.pointer {
			w.spareRegions += items
			text += fmt.Sprintf(`if p := unsafe.Pointer((%s)%s); p != nil {
				region := regionFor(call.regions[:regions], p)
				call.regions[region], regions = p, max(regions, region+1)
				store64(unsafe.Add(%s, %d), uint64(address(region)))
			}
			`, item, c.path, at, c.offset)
		}
	}
	return text
}

// copier names the function that stores or loads the integers of what p points to, and adds it to copiers.
func copier(verb string, p variable, l layout, copiers map[string]string) string {
	name := verb + exportedName(strings.TrimSuffix(p.cType, "_t"))
	text := fmt.Sprintf("\nfunc %s(p unsafe.Pointer, v %s) {\n", name, p.goType)
	for _, c := range l.cells {
		at, value := fmt.Sprintf("unsafe.Add(p, %d)", c.offset), "v"+c.path
		if c.path == "" {
			value = "*v"
		}
		switch {
		case c.pointer:
		case c.bytes && verb == "store":
			text += fmt.Sprintf("*(*[%d]byte)(%s) = %s\n", c.size, at, value)
		case c.bytes:
			text += fmt.Sprintf("%s = *(*[%d]byte)(%s)\n", value, c.size, at)
		case verb == "store":
			text += fmt.Sprintf("store%d(%s, uint%[1]d(%[3]s))\n", 8*c.size, at, value)
		default:
			text += fmt.Sprintf("%s = %s(load%d(%s))\n", value, c.goType, 8*c.size, at)
		}
	}
	copiers[name] = text + "}\n"
	return name
}

// machine starts the call's machine, and copies the arguments in.
func (w *wrapper) machine(stackSize int) string {
	if w.spareRegions == 0 { // Go need not zero a literal that is complete.
		return fmt.Sprintf("%scall := %s{machine{address(%d) + %d, %d}, [...]unsafe.Pointer{%s, unsafe.Pointer(&stack)}}\n%s",
			declareBytes("stack", stackSize), machineWith(w.mostRegions()), len(w.regions), stackSize, w.mostRegions(),
			strings.Join(w.regions, ", "), &w.in)
	}
	text := "var call " + machineWith(w.mostRegions()) + "\n"
	for i, p := range w.regions {
		text += fmt.Sprintf("call.regions[%d] = %s\n", i, p)
	}
	return fmt.Sprintf("%sregions := %d\n%s%s", text, len(w.regions), &w.in, startMachine(stackSize))
}

func (w *wrapper) source(f function, stackSize int) string {
	var b strings.Builder
	name := exportedName(f.cName)
	fmt.Fprintf(&b, "\n// %s calls %s.\n%s {\n", name, f.cName, f.signature(name, "string"))
	b.WriteString(w.room.String() + w.machine(stackSize))
	call, end := fmt.Sprintf("call.%s(%s)", f.cName, strings.Join(w.args, ", ")), ""
	if f.result != nil {
		call, end = "result := "+call, "return "+f.result.goType+"(result)\n"
	}
	switch {
	case f.returnsText():
		end = "return staticText((*byte)(unsafe.Add(dataRegion, result)))\n"
	case f.mayReturnArgument():
		end = "if result == 0 {\nreturn nil\n}\nreturn (" + f.result.goType + ")(call.at(result, 0))\n"
	case f.result != nil && f.result.goType == "uintptr":
		end = "return addressable(result)\n"
	}
	fmt.Fprintf(&b, "%s\n%s%s}\n", call, &w.back, end)
	return b.String()
}
