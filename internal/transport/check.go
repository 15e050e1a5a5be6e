package transport

import "fmt"

// Check reports why the rank cannot post a message.
func (i Info) Check(m Message) error {
	switch {
	case m.Peer < 0 || m.Peer >= i.Ranks || m.Peer == i.Rank:
		return fmt.Errorf("rank %d of %d cannot exchange a message with rank %d", i.Rank, i.Ranks, m.Peer)
	case m.Tag < 0 || m.Tag >= i.Tags:
		return fmt.Errorf("message tag %d is outside [0, %d)", m.Tag, i.Tags)
	case m.Bytes < 0 || m.Bytes > MaxBytes:
		return fmt.Errorf("message size %d is outside [0, %d]", m.Bytes, MaxBytes)
	}
	return nil
}
