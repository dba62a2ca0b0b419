package sample

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// What a field's name suggests. Hosts, addresses and phone numbers are from the ranges that are kept for examples.

var nameWord = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// splitName returns the words of a name such as orderId, order_id or OrderIDs in lower case.
func splitName(name string) []string {
	parts := nameWord.FindAllString(name, -1)
	for i, part := range parts {
		parts[i] = strings.ToLower(part)
	}
	return parts
}

// endsWith reports whether a name's last word, or last two as one, is among the listed, or is the plural of one.
func endsWith(parts []string, listed string) bool {
	for count := 1; count <= min(2, len(parts)); count++ {
		end := strings.Join(parts[len(parts)-count:], "")
		for word := range strings.FieldsSeq(listed) {
			if end == word || end == word+"s" {
				return true
			}
		}
	}
	return false
}

func isID(parts []string) bool { return endsWith(parts, "id uuid guid ref reference") }

var (
	words      = strings.Fields("amber birch cedar delta ember fjord grove harbor iris juniper kestrel lagoon maple nova orchid pine")
	firstNames = strings.Fields("Ada Bruno Chen Dara Elif Farid Greta Hugo Imani Jonas Keiko Lucia")
	lastNames  = strings.Fields("Almeida Berg Costa Dubois Eze Fischer Gupta Haddad Ito Jensen Kowalski Lopez")
	sentences  = []string{"Please call before delivery", "Updated by the nightly job", "Waiting for confirmation", "Checked and approved", "Requested by the customer"}
)

// listedTexts gives the texts for the names that end with one of some words. The first match counts.
var listedTexts = []struct {
	endings string
	texts   []string
}{
	{"firstname givenname forename", firstNames},
	{"lastname familyname surname", lastNames},
	{"currency currencycode", strings.Fields("EUR USD GBP CHF JPY SEK")},
	{"country countrycode", strings.Fields("DE FR US GB JP BR")},
	{"language lang", strings.Fields("en de fr es ja")},
	{"locale", strings.Fields("en-US en-GB de-DE fr-FR ja-JP")},
	{"timezone tz", strings.Fields("UTC Europe/Berlin America/New_York Asia/Tokyo")},
	{"city town", strings.Fields("Lisbon Oslo Nairobi Osaka Toronto Lyon")},
	{"region zone", strings.Fields("eu-west eu-north us-east us-west ap-south")},
	{"environment env stage", strings.Fields("development staging production")},
	{"tenant organization company account", strings.Fields("acme globex initech umbrella")},
	{"status state", strings.Fields("pending active completed failed")},
	{"color colour", strings.Fields("red green blue black white")},
	{"contenttype mimetype mediatype", strings.Fields("application/json text/plain image/png")},
	{"symbol ticker pair", strings.Fields("BTC-USD ETH-EUR ACME")},
	{"iban", strings.Fields("DE89370400440532013000 GB82WEST12345698765432")},
	{"description message comment note text summary reason title detail body subject", sentences},
}

// formatsByName gives the format for the names that end with one of some words.
var formatsByName = []struct{ endings, format string }{
	{"uuid guid correlationid requestid messageid eventid traceid", "uuid"},
	{"email mail emailaddress", "email"},
	{"url uri link href website endpoint", "uri"},
	{"host hostname domain", "hostname"},
	{"ip ipaddress", "ipv4"},
	{"at time timestamp datetime created updated", "date-time"},
	{"date birthday", "date"},
}

// word returns a text for the property called name.
func (d *drawer) word(name string) string {
	parts := splitName(name)
	for _, byName := range formatsByName {
		if endsWith(parts, byName.endings) {
			return d.formatted(byName.format)
		}
	}
	for _, listed := range listedTexts {
		if endsWith(parts, listed.endings) {
			return pick(d, listed.texts...)
		}
	}
	switch {
	case isID(parts) && len(parts) > 1:
		return fmt.Sprintf("%s-%d", parts[len(parts)-2], 1001+d.choose(99_000))
	case isID(parts):
		return fmt.Sprintf("id-%d", 1001+d.choose(99_000))
	case endsWith(parts, "username login user nickname"):
		return strings.ToLower(pick(d, firstNames...)) + strconv.Itoa(1+d.choose(99))
	case endsWith(parts, "fullname displayname customername author customer owner"):
		return pick(d, firstNames...) + " " + pick(d, lastNames...)
	case endsWith(parts, "phone phonenumber mobile"):
		return fmt.Sprintf("+120255501%02d", d.choose(100))
	case endsWith(parts, "street address"):
		return fmt.Sprintf("%d %s Street", 1+d.choose(200), pick(d, lastNames...))
	case endsWith(parts, "zip zipcode postcode postalcode"):
		return strconv.Itoa(10_000 + d.choose(89_999))
	case endsWith(parts, "version"):
		return fmt.Sprintf("1.%d.%d", d.choose(10), d.choose(10))
	case endsWith(parts, "token hash sha checksum signature secret apikey"):
		return fmt.Sprintf("%016x", d.random.Uint64())
	case endsWith(parts, moneyNames):
		return fmt.Sprintf("%d.%02d", 1+d.choose(500), d.choose(100))
	case endsWith(parts, "sku code"):
		return fmt.Sprintf("%s-%d", strings.ToUpper(pick(d, words...)[:3]), 1000+d.choose(9000))
	}
	return pick(d, words...)
}

const moneyNames = "price amount total cost fee balance subtotal"

// spansByName gives the usual values for the names that end with one of some words.
var spansByName = []struct {
	endings     string
	least, most int64
}{
	{"quantity qty count attempt retries version priority rating level page", 1, 5},
	{"cent", 100, 20_000},
	{moneyNames, 1, 1500},
	{"age", 18, 80},
	{"percent percentage progress score humidity", 0, 100},
	{"latitude lat", -90, 90},
	{"longitude lon lng", -180, 180},
	{"temperature celsius", -10, 40},
	{"year", 1990, 2030},
	{"month", 1, 12},
	{"day", 1, 28},
	{"hour", 0, 23},
	{"minute second", 0, 59},
	{"port", 1024, 65_535},
	{"id", 1001, 99_999},
}

// usualSpan returns the values that a number of that name usually has. Both are nil if the name does not tell.
func usualSpan(name string) (least, most *big.Rat) {
	parts := splitName(name)
	if endsWith(parts, "at timestamp ts") {
		first := firstInstant.UnixMilli()
		return big.NewRat(first, 1), big.NewRat(first+instantSeconds*1000, 1)
	}
	for _, span := range spansByName {
		if endsWith(parts, span.endings) {
			return big.NewRat(span.least, 1), big.NewRat(span.most, 1)
		}
	}
	return nil, nil
}
