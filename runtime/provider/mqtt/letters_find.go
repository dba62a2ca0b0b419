package mqtt

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// findLetters returns a channel's letters in all the places that the user may read. It is an
// error if it may not read those of the group that q names, or else of the program's own groups.
// A letter may be there twice.
func (c *client) findLetters(ctx context.Context, ch *provider.Channel, q provider.DeadLetterQuery) ([]storedLetter, error) {
	required := c.services.ownNames()
	if q.Group != "" || len(required) == 0 {
		required = []service{c.serviceOf(q.Group)}
	}
	var found []storedLetter
	for _, name := range required {
		letters, err := c.listService(ctx, name, ch)
		found = append(found, letters...)
		if err != nil {
			return found, err
		}
	}
	s, err := c.service(ctx, required[0])
	if err != nil {
		return found, err
	}
	if s.retention == retainsFully {
		letters, err := c.findByWildcard(ctx, s, required[0], ch, q)
		return append(found, letters...), err
	}
	if q.Group != "" {
		return found, nil
	}
	others, err := c.readDirectory(ctx, s, required[0], ch)
	if err != nil {
		return found, err
	}
	for _, name := range append(others, c.ownService()) {
		if slices.Contains(required, name) {
			continue
		}
		letters, err := c.listService(ctx, name, ch)
		found = append(found, letters...)
		if err != nil && !errors.Is(err, errNoAccess) {
			return found, err
		}
	}
	return found, nil
}

func (c *client) listService(ctx context.Context, name service, ch *provider.Channel) ([]storedLetter, error) {
	s, err := c.service(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.letterStore(s, c.letterTopics(name, ch)).list(ctx)
}

// findByWildcard returns the letters of format 1, and those of other services unless q names a group.
func (c *client) findByWildcard(ctx context.Context, s *serviceConn, name service, ch *provider.Channel, q provider.DeadLetterQuery) ([]storedLetter, error) {
	places := []service{noService}
	if q.Group == "" {
		places = append(places, anyService)
	}
	var found []storedLetter
	for _, place := range places {
		var index map[string][]byte
		_, err := c.ifAllowed(ctx, name, func(trial *serviceConn) (err error) {
			index, err = readIndex(ctx, trial, c.letterTopics(place, ch), "")
			return err
		})
		if err != nil {
			return found, err
		}
		for topic, body := range index {
			e, err := decodeEntry(topic, body)
			if err != nil {
				return found, err
			}
			owner := place
			if place == anyService {
				level, _, _ := strings.Cut(strings.TrimPrefix(topic, c.branch(deadBranch, noService)), "/")
				owner = service(level)
			}
			found = append(found, retainedLetters{conn: s, topics: c.letterTopics(owner, ch)}.stored(e))
		}
	}
	return found, nil
}

// directoryTopic retains the set of services that have had letters of a channel, where no wildcard can find them.
func (c *client) directoryTopic(ch *provider.Channel) string {
	return c.branch(deadBranch, noService) + c.channelID(ch) + "/services"
}

func (c *client) addToDirectory(ctx context.Context, s *serviceConn, name service, ch *provider.Channel) error {
	topic := c.directoryTopic(ch)
	if _, listed := s.listed.Load(topic); listed || s.retention != retainsByName {
		return nil
	}
	allowed, err := c.mayUse(ctx, name, topic+"/")
	if allowed {
		err = s.updateSet(ctx, topic, string(name), true)
	}
	if err != nil {
		return err
	}
	if !allowed {
		c.config.Logger.Warn("this user may not write the directory of dead letters, so other services find its letters only by group", "topic", topic)
	}
	s.listed.Store(topic, true)
	return nil
}

func (c *client) readDirectory(ctx context.Context, s *serviceConn, name service, ch *provider.Channel) ([]service, error) {
	if s.retention == retainsNothing {
		return nil, nil
	}
	topic := c.directoryTopic(ch)
	var body []byte
	read := func(conn *serviceConn) (err error) {
		body, err = conn.retainedAt(ctx, topic)
		return err
	}
	allowed, err := c.mayUse(ctx, name, topic+"/")
	if allowed {
		err = read(s)
	} else if err == nil {
		_, err = c.ifAllowed(ctx, name, read) // the user may still have the right to read it
	}
	var names []service
	for _, member := range decodeSet(body) {
		// Other services write this set, and a member becomes a level of a filter.
		if checkTopic("", member) == nil && !strings.Contains(member, "/") {
			names = append(names, service(member))
		}
	}
	return names, err
}
