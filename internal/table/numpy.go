package table

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// The format is that of numpy.lib.format. Pickled objects are never read.
const npyMagic = "\x93NUMPY"

var (
	npyShape   = regexp.MustCompile(`'shape':\s*\(([\d\s,]*)\)`)
	npyFortran = regexp.MustCompile(`'fortran_order':\s*True`)
	npyTypes   = regexp.MustCompile(`'descr':\s*(?:'([^']*)'|\[(.*)\])`)
	npyField   = regexp.MustCompile(`^\(('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"), '([^']*)'\)(?:, |$)`)
	npyType    = regexp.MustCompile(`^[<>|](f[248]|[iu][1248]|b1|[SU][1-9]\d{0,5})$`)
	unescape   = strings.NewReplacer(`\\`, `\`, `\'`, `'`)

	errDamaged = errors.New("its .npy header is damaged; copy it again, in binary mode, or save it again")
)

// An element is the type of one column, and where its first cell is.
type element struct {
	kind         byte
	order        binary.ByteOrder
	size, offset int
}

func newElement(description string) (element, error) {
	if !npyType.MatchString(description) {
		return element{}, fmt.Errorf("it holds the type %.20q; save real numbers or strings, as with astype(float) or astype(str)", description)
	}
	e := element{kind: description[1], order: binary.LittleEndian}
	if description[0] == '>' {
		e.order = binary.BigEndian
	}
	e.size, _ = strconv.Atoi(description[2:])
	if e.kind == 'U' {
		e.size *= 4
	}
	return e, nil
}

type arrayCells struct {
	data     []byte
	elements []element
	stride   int // From one row to the next.
}

func (c *arrayCells) place(row int) string { return fmt.Sprint("row ", row+1) }

func (c *arrayCells) at(row, column int) (element, []byte) {
	e := c.elements[column]
	return e, c.data[row*c.stride+e.offset:][:e.size]
}

func (c *arrayCells) label(row, column int) string { return c.text(row, column) }

func (c *arrayCells) text(row, column int) string {
	var text string
	switch e, cell := c.at(row, column); e.kind {
	case 'S':
		text = strings.ToValidUTF8(string(cell), "\uFFFD")
	case 'U':
		letters := make([]rune, len(cell)/4)
		for i := range letters {
			letters[i] = rune(e.order.Uint32(cell[4*i:]))
		}
		text = string(letters)
	default:
		x, _ := c.number(row, column)
		return spell(x)
	}
	return strings.TrimSpace(strings.TrimRight(text, "\x00"))
}

func (c *arrayCells) number(row, column int) (float64, error) {
	e, cell := c.at(row, column)
	if e.kind == 'S' || e.kind == 'U' {
		return marks{}.parse(c.text(row, column))
	}
	bits := uint64(cell[0])
	switch e.size {
	case 2:
		bits = uint64(e.order.Uint16(cell))
	case 4:
		bits = uint64(e.order.Uint32(cell))
	case 8:
		bits = e.order.Uint64(cell)
	}
	switch spare := 64 - 8*e.size; {
	case e.kind == 'i':
		return float64(int64(bits<<spare) >> spare), nil
	case e.kind != 'f':
		return float64(bits), nil
	case e.size == 8:
		return math.Float64frombits(bits), nil
	case e.size == 4:
		return float64(math.Float32frombits(uint32(bits))), nil
	}
	// A half is a single with a shorter exponent.
	single := uint32(bits&0x8000)<<16 | uint32(bits&0x7fff)<<13
	if bits&0x7c00 == 0x7c00 {
		single |= 0x7f800000
	}
	return math.Ldexp(float64(math.Float32frombits(single)), 112), nil
}

func cutNumPyHeader(data []byte) (header string, rest []byte, err error) {
	if len(data) < 12 {
		return "", nil, errDamaged
	}
	version, start, length := data[6], 12, int(binary.LittleEndian.Uint32(data[8:]))
	if version == 1 {
		start, length = 10, int(binary.LittleEndian.Uint16(data[8:]))
	}
	if version < 1 || version > 3 || start+length > len(data) {
		return "", nil, errDamaged
	}
	header = string(data[start : start+length])
	if version < 3 {
		header, err = charmap.ISO8859_1.NewDecoder().String(header)
	}
	return header, data[start+length:], err
}

// parseNumPy takes the first axis as the rows, and flattens the rest, so that a stack of images is a table.
func parseNumPy(data []byte) (*Table, error) {
	header, data, err := cutNumPyHeader(data)
	if err != nil {
		return nil, err
	}
	shapeText, types := npyShape.FindStringSubmatch(header), npyTypes.FindStringSubmatch(header)
	if shapeText == nil || types == nil {
		return nil, errDamaged
	}
	var shape []int
	count := 1.0 // It cannot overflow as an int would.
	for _, text := range strings.Fields(strings.ReplaceAll(shapeText[1], ",", " ")) {
		length, _ := strconv.Atoi(text)
		shape, count = append(shape, length), count*float64(length)
	}
	if len(shape) == 0 || !(count > 0) {
		return nil, errors.New("it has no rows")
	}
	cells := &arrayCells{data: data}
	t := &Table{Rows: shape[0], Named: types[1] == "", Shape: shape, cells: cells}
	for fields := types[2]; fields != "" || len(cells.elements) == 0; {
		name, description := "", types[1]
		if t.Named {
			field := npyField.FindStringSubmatch(fields)
			if field == nil || len(shape) > 1 {
				return nil, errors.New("its records are nested or hold arrays; save one value in each field")
			}
			name, description, fields = unescape.Replace(field[1][1:len(field[1])-1]), field[2], fields[len(field[0]):]
		}
		e, err := newElement(description)
		if err != nil {
			return nil, err
		}
		e.offset = cells.stride
		t.Names, cells.elements, cells.stride = append(t.Names, name), append(cells.elements, e), cells.stride+e.size
	}
	if size := count * float64(cells.stride); size != float64(len(data)) {
		return nil, fmt.Errorf("it has %d bytes of data, and its header promises %.0f; copy it again, or save one array in it", len(data), size)
	}
	if !t.Named {
		cells.flatten(shape, int(count)/t.Rows, npyFortran.MatchString(header))
		t.Names = make([]string, len(cells.elements))
	}
	return t, nil
}

// flatten makes columns of a plain array, in C's order however it is stored.
func (c *arrayCells) flatten(shape []int, columns int, fortran bool) {
	size := c.stride
	c.elements = slices.Repeat(c.elements, columns)
	for j := range c.elements {
		index := j
		if fortran {
			index = 0
			for axis, rest := len(shape)-1, j; axis > 0; axis-- {
				index, rest = index*shape[axis]+rest%shape[axis], rest/shape[axis]
			}
			index *= shape[0]
		}
		c.elements[j].offset = index * size
	}
	if !fortran {
		c.stride = columns * size
	}
}
