package http

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const secretPrefix = "whsec_"

// signers holds a key for each secret, so that an old one and a new one can overlap.
type signers []*standardwebhooks.Webhook

func newSigners(secrets []string) (signers, error) {
	var all signers
	for i, secret := range secrets {
		// A secret that was read from a file often ends in a newline.
		key, err := standardwebhooks.NewWebhook(strings.TrimSpace(secret))
		if err != nil {
			return nil, fmt.Errorf("http: secret %d is not of the form %sBASE64", i+1, secretPrefix)
		}
		all = append(all, key)
	}
	return all, nil
}

func (s signers) sign(header http.Header, id string, body []byte) error {
	now := time.Now()
	var signatures []string
	for _, key := range s {
		signature, err := key.Sign(id, now, body)
		if err != nil {
			return err
		}
		signatures = append(signatures, signature)
	}
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, strings.Join(signatures, " "))
	return nil
}

// verify returns nil if there are no keys.
func (s signers) verify(header http.Header, body []byte) (err error) {
	for _, key := range s {
		err = key.Verify(body, header)
		if !errors.Is(err, standardwebhooks.ErrNoMatchingSignature) {
			break
		}
	}
	return err
}

// adoptID makes a webhook's id that of its event, by which the bus drops repeats.
// A signed id wins, since the signature covers no other header.
func (s signers) adoptID(header http.Header) {
	id := header.Get(standardwebhooks.HeaderWebhookID)
	if id != "" && (len(s) > 0 || header.Get("Ce-Id") == "") {
		header.Set("Ce-Id", id)
	}
}

// coversIDAlone reports whether a webhook has a signed id, and a source that anyone who has a copy can change.
func (s signers) coversIDAlone(header http.Header) bool {
	return len(s) > 0 && !strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/cloudevents")
}
