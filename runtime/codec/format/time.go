package format

import (
	"strings"
	"time"
)

// Date reports whether s is an RFC 3339 full-date that the calendar has.
func Date(s string) bool {
	if len(s) != 10 || s[4] != '-' || s[7] != '-' {
		return false
	}
	century := pair(s[0:])
	year := pair(s[2:])
	month := pair(s[5:])
	day := pair(s[8:])
	if century > 99 || year > 99 || month-1 > 11 || day == 0 {
		return false
	}
	if month == 2 && day == 29 {
		return year%4 == 0 && (year != 0 || century%4 == 0)
	}
	return day <= uint(monthDays[month-1])
}

var monthDays = [12]uint8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// Time reports whether s is an RFC 3339 full-time. The offset is required, and
// a leap second must fall at 23:59 UTC.
func Time(s string) bool {
	_, _, ok := scanTime(s)
	return ok
}

// DateTime reports whether s is an RFC 3339 date-time.
func DateTime(s string) bool {
	return startsWithDate(s) && Time(s[11:])
}

func startsWithDate(s string) bool {
	return len(s) >= 20 && s[10]|0x20 == 't' && Date(s[:10])
}

// ParseDateTime reads exactly the texts that [DateTime] accepts. A time.Time
// cannot hold all that they say: digits past the ninth of a fraction are
// dropped, and a leap second becomes the second after it.
func ParseDateTime(s string) (time.Time, bool) {
	if !startsWithDate(s) {
		return time.Time{}, false
	}
	fraction, offset, ok := scanTime(s[11:])
	if !ok {
		return time.Time{}, false
	}
	nanos := 0
	unit := 1_000_000_000
	for i := range min(len(fraction), 9) {
		unit /= 10
		nanos += int(fraction[i]-'0') * unit
	}
	at := func(i int) int { return int(s[i]-'0')*10 + int(s[i+1]-'0') }
	minutes := (unixDay(at(0)*100+at(2), at(5), at(8))*24+int64(at(11)))*60 + int64(at(14)-offset)
	t := time.Unix(minutes*60+int64(at(17)), int64(nanos)).UTC()
	if offset != 0 {
		t = t.In(time.FixedZone("", offset*60))
	}
	return t, true
}

// unixDay returns the days from 1970 to a valid date. It saves time.Date's work of bringing each part into range.
func unixDay(year, month, day int) int64 {
	// Years start in March here, so that a leap day comes last, and 400 years early, so that none is negative.
	const daysTo1970 = 719_468 + 146_097
	y := uint32(year + 400)
	m := uint32(month - 3)
	if month < 3 {
		y--
		m += 12
	}
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day-1) - daysTo1970
}

// AppendDateTime appends t as an RFC 3339 date-time, without quotes. It reports
// false, and appends nothing, for a year outside 0 to 9999. An offset that
// RFC 3339 cannot write, such as one with seconds, is replaced by UTC, which
// keeps the instant.
func AppendDateTime(dst []byte, t time.Time) ([]byte, bool) {
	const day = 24 * 60 * 60
	_, offset := t.Zone()
	if offset%60 != 0 || offset <= -day || offset >= day {
		t = t.UTC()
		offset = 0
	}
	// Time.AppendText writes the same, but takes as long as all the rest of a small payload.
	year, month, date := t.Date()
	if uint(year) > 9999 {
		return dst, false
	}
	clock := uint((t.Unix()+int64(offset))%day+day) % day
	text := [len(time.RFC3339Nano)]byte{4: '-', 7: '-', 10: 'T', 13: ':', 16: ':', 19: '.'}
	put := func(at int, n uint) { *(*[2]byte)(text[at:]) = [2]byte(pairs[2*n:]) }
	put(0, uint(year)/100)
	put(2, uint(year)%100)
	put(5, uint(month))
	put(8, uint(date))
	put(11, clock/3600)
	put(14, clock/60%60)
	put(17, clock%60)
	end := 19
	if nanos := uint64(t.Nanosecond()) * 10; nanos != 0 {
		for end = 20; nanos != 0; nanos, end = nanos%1e8*100, end+2 {
			put(end, uint(nanos/1e8))
		}
		if text[end-1] == '0' {
			end--
		}
	}
	text[end] = 'Z'
	if offset != 0 {
		text[end] = '+'
		if offset < 0 {
			text[end] = '-'
			offset = -offset
		}
		put(end+1, uint(offset)/3600)
		text[end+3] = ':'
		put(end+4, uint(offset)/60%60)
		end += 5
	}
	return append(dst, text[:end+1]...), true
}

// pairs holds the two digits of each number under 100.
var pairs = func() (digits [200]byte) {
	for n := range 100 {
		digits[2*n] = '0' + byte(n/10)
		digits[2*n+1] = '0' + byte(n%10)
	}
	return digits
}()

// scanTime checks a full-time, and returns the digits of its fraction and its
// offset in minutes.
func scanTime(s string) (fraction string, offset int, ok bool) {
	if len(s) < 9 || s[2] != ':' || s[5] != ':' {
		return "", 0, false
	}
	hour := pair(s)
	minute := pair(s[3:])
	second := pair(s[6:])
	if hour > 23 || minute > 59 || second > 60 {
		return "", 0, false
	}
	s = s[8:]
	if s[0] == '.' {
		n := digits.span(s[1:])
		if n == 0 {
			return "", 0, false
		}
		fraction = s[1 : 1+n]
		s = s[1+n:]
	}
	switch {
	case len(s) == 1 && s[0]|0x20 == 'z':
	case len(s) == 6 && (s[0] == '+' || s[0] == '-') && s[3] == ':' && pair(s[1:]) <= 23 && pair(s[4:]) <= 59:
		offset = int(pair(s[1:])*60 + pair(s[4:]))
		if s[0] == '-' {
			offset = -offset
		}
	default:
		return "", 0, false
	}
	const day = 24 * 60
	return fraction, offset, second < 60 || (int(hour*60+minute)-offset+day)%day == day-1
}

// pair reads two digits, or returns a number above 99.
func pair(s string) uint {
	tens := s[0] - '0'
	ones := s[1] - '0'
	if tens > 9 || ones > 9 {
		return 100
	}
	return uint(tens*10 + ones)
}

// Duration reports whether s is an ISO 8601 duration, such as P1DT12H or P2W.
// Units come in order and any may be left out; seconds may have a fraction,
// as Java and .NET write them.
func Duration(s string) bool {
	s, ok := strings.CutPrefix(s, "P")
	if !ok || s == "" {
		return false
	}
	date, clock, hasClock := strings.Cut(s, "T")
	if !hasClock {
		return units(date, "YMD") || units(date, "W")
	}
	return clock != "" && units(date, "YMD") && units(clock, "HMS")
}

func units(s, order string) bool {
	for s != "" {
		n := digits.span(s)
		if n == 0 || n == len(s) {
			return false
		}
		if s[n] == '.' {
			f := digits.span(s[n+1:])
			n += 1 + f
			if f == 0 || s[n:] != "S" {
				return false
			}
		}
		i := strings.IndexByte(order, s[n])
		if i < 0 {
			return false
		}
		s = s[n+1:]
		order = order[i+1:]
	}
	return true
}
