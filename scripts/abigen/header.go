package main

import (
	"fmt"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A header is what pawl.h declares. The parser knows cbindgen's output, not all of C,
// and refuses a declaration that it does not know.
type header struct {
	constants []constant
	typedefs  []typedef
	functions []function
	scalars   map[string]scalar
}

type constant struct{ cName, name, value string }

// A typedef names a scalar, a struct, or (with neither) memory that only the library reads.
type typedef struct {
	cName  string
	scalar string
	fields []variable
}

// isOpaque says whether Go only provides the memory, and never reads it.
func (t typedef) isOpaque() bool {
	return t.scalar == "" && (t.fields == nil || len(t.fields) == 1 && t.fields[0].cName == "opaque")
}

type function struct {
	cName  string
	params []variable
	result *variable // nil for void
}

// A variable is a field, a parameter or a result.
type variable struct {
	cName, cType, goType string
	size                 int // 0 unless it fits a register
	signed, pointer      bool
	readOnly             bool // whether it is declared const
	length               int  // 0 unless it is an array
}

type scalar struct {
	goType string
	size   int
	signed bool
}

var (
	comment       = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|\\\n`)
	directive     = regexp.MustCompile(`(?m)^[ \t]*#.*$`)
	define        = regexp.MustCompile(`(?m)^#define (PAWL_\w+)[ \t]+(\S.*)$`)
	noise         = regexp.MustCompile(`extern "C" \{|\b[A-Z_]*ALIGN\w*\(8\)|\bstruct\b`)
	declaration   = regexp.MustCompile(`[^;{}]+(\{[^{}]*\}[^;{}]*)?;`)
	structTypedef = regexp.MustCompile(`^typedef (?:\w+ )?\{(.*)\} ?(\w+);$`)
	plainTypedef  = regexp.MustCompile(`^typedef (\w+) (\w+);$`)
	prototype     = regexp.MustCompile(`^([^()]*\bpawl_\w+) ?\(([^()]*)\);$`)
	declarator    = regexp.MustCompile(`^(\w+)([ *]+)(\w+)(?:\[(\w+)\])?$`)
	integerSuffix = regexp.MustCompile(`\b(0x[0-9a-fA-F]+|\d+)[uUlL]+\b`)
	integerCast   = regexp.MustCompile(`\((u?int\d+_t|size_t|pawl_status)\)|\bU?INT\d+_C\b`)
	macroName     = regexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`)
)

func parseHeader(text string) (*header, error) {
	h := &header{scalars: map[string]scalar{
		"size_t": {"uintptr", 8, false}, "bool": {"bool", 1, false}, "char": {"byte", 1, false},
	}}
	for _, bits := range []int{8, 16, 32, 64} {
		h.scalars[fmt.Sprintf("int%d_t", bits)] = scalar{fmt.Sprint("int", bits), bits / 8, true}
		h.scalars[fmt.Sprintf("uint%d_t", bits)] = scalar{fmt.Sprint("uint", bits), bits / 8, false}
	}
	text = comment.ReplaceAllString(text, " ")
	for _, m := range define.FindAllStringSubmatch(text, -1) {
		h.addConstant(m[1], m[2])
	}
	text = noise.ReplaceAllString(directive.ReplaceAllString(text, ""), "")
	for _, d := range declaration.FindAllString(text, -1) {
		d = strings.Join(strings.Fields(d), " ")
		if err := h.declare(d); err != nil {
			return nil, fmt.Errorf("%w, in: %s", err, d)
		}
	}
	// C tells PAWL_PERMITS from pawl_permits by case, which Go's names have lost.
	for i, c := range h.constants {
		lower := strings.ToLower(c.cName)
		if h.hasType(lower) || h.hasFunction(lower) {
			h.constants[i].name += "Const"
		}
	}
	return h, nil
}

// addConstant keeps the macros that are integers. The rest (attributes, sizeof) mean nothing in Go.
func (h *header) addConstant(cName, value string) {
	value = integerSuffix.ReplaceAllString(integerCast.ReplaceAllString(value, ""), "$1")
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, macroName.ReplaceAllStringFunc(value, h.expand))
	if err == nil && result.Type == types.Typ[types.UntypedInt] {
		h.constants = append(h.constants, constant{cName, exportedName(cName), result.Value.ExactString()})
	}
}

func (h *header) expand(macro string) string {
	for _, c := range h.constants {
		if c.cName == macro {
			return "(" + c.value + ")"
		}
	}
	switch macro {
	case "UINT32_MAX":
		return "(1<<32 - 1)"
	case "UINT64_MAX":
		return "(1<<64 - 1)"
	}
	return macro
}

func (h *header) declare(d string) error {
	if m := structTypedef.FindStringSubmatch(d); m != nil {
		fields, err := h.variables(m[1], ";")
		h.typedefs = append(h.typedefs, typedef{cName: m[2], fields: fields})
		return err
	}
	if m := plainTypedef.FindStringSubmatch(d); m != nil {
		s, isScalar := h.scalars[m[1]]
		if isScalar {
			h.scalars[m[2]] = scalar{exportedName(m[2]), s.size, s.signed}
		} else if m[1] != m[2] {
			return fmt.Errorf("%s is not an integer type", m[1])
		}
		h.typedefs = append(h.typedefs, typedef{cName: m[2], scalar: s.goType})
		return nil
	}
	if m := prototype.FindStringSubmatch(d); m != nil {
		return h.addFunction(m[1], m[2])
	}
	return fmt.Errorf("unknown kind of declaration")
}

func (h *header) addFunction(head, params string) (err error) {
	var f function
	if name, isVoid := strings.CutPrefix(head, "void pawl_"); isVoid {
		f.cName = "pawl_" + name
	} else {
		result, err := h.variable(head)
		if err != nil {
			return err
		}
		if _, isScalar := h.scalars[result.cType]; !isScalar || result.size == 0 {
			return fmt.Errorf("a result must be an integer, or point to one")
		}
		f.cName, f.result = result.cName, &result
	}
	if params != "void" {
		if f.params, err = h.variables(params, ","); err != nil {
			return err
		}
	}
	if len(f.params) > 8 || slices.ContainsFunc(f.params, func(p variable) bool { return p.size == 0 }) {
		return fmt.Errorf("a function takes at most 8 arguments, each an integer or a pointer")
	}
	h.functions = append(h.functions, f)
	return nil
}

func (h *header) variables(list, separator string) ([]variable, error) {
	var all []variable
	for item := range strings.SplitSeq(list, separator) {
		if item = strings.TrimSpace(item); item != "" {
			v, err := h.variable(item)
			if err != nil {
				return nil, err
			}
			all = append(all, v)
		}
	}
	return all, nil
}

func (h *header) variable(text string) (variable, error) {
	text, readOnly := strings.CutPrefix(text, "const ")
	m := declarator.FindStringSubmatch(text)
	if m == nil {
		return variable{}, fmt.Errorf("cannot read %q", text)
	}
	v := variable{cName: m[3], cType: m[1], readOnly: readOnly}
	stars := strings.Repeat("*", strings.Count(m[2], "*"))
	if s, isScalar := h.scalars[v.cType]; isScalar {
		v.goType, v.size, v.signed = stars+s.goType, s.size, s.signed
	} else if v.cType == "void" && stars != "" {
		v.goType = stars[1:] + "unsafe.Pointer"
	} else if h.hasType(v.cType) {
		v.goType = stars + exportedName(v.cType)
	} else {
		return v, fmt.Errorf("unknown type %s", v.cType)
	}
	if stars != "" {
		v.size, v.signed, v.pointer = 8, false, true
	}
	if m[4] != "" {
		length, err := strconv.Atoi(strings.Trim(h.expand(m[4]), "()"))
		if err != nil {
			return v, fmt.Errorf("unknown length %s", m[4])
		}
		v.goType, v.size, v.length = fmt.Sprintf("[%d]%s", length, v.goType), 0, length
	}
	return v, nil
}

func (h *header) hasType(cName string) bool { return h.typedef(cName).cName != "" }

// typedef returns the zero value for a type of C's own.
func (h *header) typedef(cName string) typedef {
	if i := slices.IndexFunc(h.typedefs, func(t typedef) bool { return t.cName == cName }); i >= 0 {
		return h.typedefs[i]
	}
	return typedef{}
}

func (h *header) hasFunction(cName string) bool {
	return slices.ContainsFunc(h.functions, func(f function) bool { return f.cName == cName })
}

// keepOnly drops every function that is not named.
func (h *header) keepOnly(names []string) error {
	for _, name := range names {
		if !h.hasFunction(name) {
			return fmt.Errorf("exports.txt names %s, which the header lacks", name)
		}
	}
	h.functions = slices.DeleteFunc(h.functions, func(f function) bool { return !slices.Contains(names, f.cName) })
	return nil
}

// exportedName turns pawl_limiter_init into LimiterInit, and PAWL_ERR_BUSY into ErrBusy.
func exportedName(cName string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(strings.TrimPrefix(strings.ToLower(cName), "pawl_"), "_") {
		if word == "ok" {
			name.WriteString("OK")
		} else if word != "" {
			name.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return name.String()
}

// localName turns now_ns into nowNs, avoiding the names that Go and its assembler keep.
func localName(cName string) string {
	name := exportedName(cName)
	name = strings.ToLower(name[:1]) + name[1:]
	if token.IsKeyword(name) || slices.Contains([]string{"g", "ret", "unsafe"}, name) {
		return name + "Arg"
	}
	return name
}
