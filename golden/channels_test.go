package golden_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/evgen-dev/evgen/golden/cases/clashes"
	"github.com/evgen-dev/evgen/golden/cases/common"
	"github.com/evgen-dev/evgen/golden/cases/direction"
	"github.com/evgen-dev/evgen/golden/cases/dispatch"
	"github.com/evgen-dev/evgen/golden/cases/nooperations"
	"github.com/evgen-dev/evgen/golden/cases/nulladdress"
	"github.com/evgen-dev/evgen/golden/cases/onename"
	"github.com/evgen-dev/evgen/golden/cases/parameters"
	"github.com/evgen-dev/evgen/golden/cases/sharing"
	"github.com/evgen-dev/evgen/golden/cases/sharing/staff"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func methods[T any]() (names []string) {
	for m := range reflect.TypeFor[T]().Methods() {
		names = append(names, m.Name)
	}
	return names
}

type lift struct{ record[string] }

func (l *lift) OnProbe(ctx context.Context, e dispatch.ProbeEvent) error {
	return l.handle(ctx, "probe "+e.Payload.Event)
}

func (l *lift) OnHalted(ctx context.Context, e dispatch.HaltedEvent) error {
	return l.handle(ctx, "halted by "+e.Payload.Cause)
}

func TestEachMessageReachesItsOwnHandler(t *testing.T) {
	equal(t, "what may be sent", methods[*dispatch.Publisher](), []string{"SendProbe", "SendProbeBatch"})

	k, l := bustest.New(t, dispatch.Document), &lift{}
	k.Start(dispatch.ReceiveAll(l))
	must(dispatch.NewPublisher(k.Bus).SendProbe(t.Context(), dispatch.Probe{Chair: 4}))
	k.DeliverBytes("skilift.events", []byte(`{"event":"halted","cause":"wind"}`))
	k.DeliverBytes("skilift.events", []byte(`{"event":"painted"}`))
	equal(t, "handled", l.record, record[string]{"probe loaded", "halted by wind"})
	equal(t, "dead letter", bustest.DeadLetters[any](k)[0].Reason, provider.ReasonUnknown)

	var stored []string
	for e, err := range dispatch.MainHistory(t.Context(), k.Bus) {
		switch e := e.(type) {
		case dispatch.ProbeEvent:
			stored = append(stored, e.Payload.Event)
		case dispatch.HaltedEvent:
			stored = append(stored, e.Payload.Cause)
		default:
			equal(t, "unreadable", errors.As(err, new(*bus.UnreadableError)), true)
		}
	}
	equal(t, "history", stored, []string{"loaded", "wind"})
}

func TestMirrorSkipsWhatItsOperationDoesNotList(t *testing.T) {
	k := bustest.New(t, dispatch.Document)
	mirror := dispatch.NewMirror(k.Bus, "patrol")
	var got record[dispatch.ProbeEvent]
	k.Start(mirror.OnSendProbe(got.handle))
	must(mirror.SendHalted(t.Context(), dispatch.Halted{Cause: "ice"}))
	must(mirror.SendProbe(t.Context(), dispatch.Probe{Chair: 9}))
	e := only(t, k, &got)
	equal(t, "event", []any{e.Payload.Chair, e.Source}, []any{int64(9), "patrol"})
	equal(t, "dead letters", len(bustest.DeadLetters[any](k)), 0)
}

func TestCallerSuppliesANullAddress(t *testing.T) {
	k := bustest.New(t, nulladdress.Document)
	pub := nulladdress.NewPublisher(k.Bus)
	var got record[nulladdress.ProbeEvent]
	k.Start(nulladdress.ReceiveProbe("loft.north", got.handle))
	must(pub.SendProbe(t.Context(), "loft.south", nulladdress.Probe{Ring: "red"}))
	must(pub.SendProbe(t.Context(), "loft.north", nulladdress.Probe{Ring: "blue"}))
	e := only(t, k, &got)
	equal(t, "event", []string{e.Address, e.Payload.Ring}, []string{"loft.north", "blue"})

	if _, err := pub.SendProbe(t.Context(), "", nulladdress.Probe{}); err == nil {
		t.Error("an event was published with no address")
	}
}

func TestParametersFillPartOfASegment(t *testing.T) {
	k := bustest.New(t, parameters.Document)
	var all, west record[parameters.ProbeEvent]
	k.Start(
		parameters.ReceiveProbe(all.handle),
		parameters.ReceiveProbe(west.handle, bus.Group("west"), parameters.MainWhereSide(parameters.SideWest)))

	east := parameters.MainParams{Row: "7", Bay: "b", Side: event.Some(parameters.SideEast)}
	outcomes := must(parameters.NewPublisher(k.Bus).SendProbeBatch(t.Context(), []bus.Outgoing[parameters.Probe, bus.None, parameters.MainParams]{
		{Params: east, Payload: parameters.Probe{Crates: 1}},
		{Params: parameters.MainParams{Row: "8", Bay: "c"}, Payload: parameters.Probe{Crates: 2}},
	}))
	k.Wait()

	equal(t, "counts", []int{len(outcomes), len(all), len(bustest.DeadLetters[any](k))}, []int{2, 2, 0})
	equal(t, "address", all[0].Address, "vineyard.row7-b.east.picked")
	equal(t, "parameters", all[0].Params, east)
	equal(t, "address with a default", only(t, k, &west).Address, "vineyard.row8-c.west.picked")

	var crates []int64
	for e, err := range parameters.MainHistory(t.Context(), k.Bus, parameters.MainWhereRow("8")) {
		crates = append(crates, must(e, err).Payload.Crates)
	}
	equal(t, "history of one row", crates, []int64{2})
}

func TestVersion2VerbsDescribeTheOtherSide(t *testing.T) {
	k := bustest.New(t, direction.Document)
	customer := direction.NewMirror(k.Bus, "customer")
	var receipts record[direction.ReceiptEvent]
	k.Start(customer.OnSendLaundryLoads(receipts.handle), direction.ReceiveLaundryLoads(func(ctx context.Context, e direction.ProbeEvent) error {
		_, err := direction.NewPublisher(k.Bus).SendLaundryLoads(ctx, direction.Receipt{Drum: int64(e.Payload.Kilos)})
		return err
	}))
	sent := must(customer.SendProbe(t.Context(), direction.Probe{Kilos: 3}))
	e := only(t, k, &receipts)
	equal(t, "receipt", []any{e.Payload.Drum, e.Source, e.CausationID}, []any{int64(3), "Laundry", sent.ID})
}

func TestARequestAndItsReplyWithOneNameGoByDirection(t *testing.T) {
	k := bustest.New(t, onename.Document)
	customer := onename.NewMirror(k.Bus, "customer")
	var replies record[onename.DogsControllerCreate2Event]
	k.Start(customer.OnCreated(replies.handle), onename.Create(func(ctx context.Context, e onename.DogsControllerCreateEvent) error {
		_, err := onename.NewPublisher(k.Bus).Created(ctx, onename.Dog{Name: event.Some(e.Payload.Name)})
		return err
	}))
	must(customer.SendDogsControllerCreate(t.Context(), onename.CreateDog{Name: "Rex"}))
	equal(t, "name", only(t, k, &replies).Payload.Name, event.Some("Rex"))
}

func TestADefaultBesideARefComesBeforeItsTargets(t *testing.T) {
	equal(t, "beside the $ref", onename.CreateDog{}.SizeOrDefault(), onename.SizeSmall)
	equal(t, "the target's", onename.Dog{}.SizeOrDefault(), onename.SizeLarge)
}

func TestWithNoOperationsEachGroupGetsEveryEvent(t *testing.T) {
	k := bustest.New(t, nooperations.Document)
	var pilots, divers record[nooperations.LevelEvent]
	k.Start(nooperations.ReceiveTides("pilots", pilots.handle), nooperations.ReceiveTides("divers", divers.handle))
	must(nooperations.NewPublisher(k.Bus).SendTides(t.Context(), 1.5))
	equal(t, "levels", []nooperations.Level{only(t, k, &pilots).Payload, only(t, k, &divers).Payload}, []nooperations.Level{1.5, 1.5})

	if _, err := k.Bus.Subscribe(t.Context(), nooperations.ReceiveTides("", pilots.handle)); err == nil {
		t.Error("a subscription started with no group")
	}
}

func TestMessagesThatShareANameGoByVersion(t *testing.T) {
	k := bustest.New(t, clashes.Document)
	params := clashes.AMinusBParams{Type: clashes.AMinusBParamsTypeX, At: "home"}
	must(clashes.NewMirror(k.Bus, "mover").SendMovedV2(t.Context(), params, "far"))
	var stored []clashes.ConnectSchema
	for e, err := range clashes.AMinusBHistory(t.Context(), k.Bus) {
		stored = append(stored, must(e, err).(clashes.MovedV2Event).Payload)
	}
	equal(t, "history", stored, []clashes.ConnectSchema{"far"})
	_, found := clashes.Catalog.Lookup("moved")
	byKey, _ := clashes.Catalog.Lookup("a-b/new")
	equal(t, "catalog", []any{len(clashes.Catalog.All()), found, byKey == clashes.MessageMovedV2}, []any{3, false, true})
}

func TestSharedTypesAndASelection(t *testing.T) {
	equal(t, "methods", methods[*sharing.Mirror](), []string{"SendSale", "SendSaleBatch"})

	k := bustest.New(t, sharing.Document)
	send, till := sharing.NewMirror(k.Bus, "shop").SendSale, sharing.TillsTillSalesParams{Till: 12}
	clerk := staff.Clerk{Badge: 5}
	sale := sharing.Sale{Price: common.Money{Cents: 250, Currency: common.CurrencyNOK}, Receipt: event.Some[common.DocumentSchema]("r-1")}
	must(send(t.Context(), till, clerk, sale))
	var stored []any
	for e, err := range sharing.TillsTillSalesHistory(t.Context(), k.Bus, sharing.TillsTillSalesWhereTill(12)) {
		stored = append(stored, must(e, err).Params, e.Headers, e.Payload)
	}
	equal(t, "history", stored, []any{till, clerk, sale})

	_, err := send(t.Context(), sharing.TillsTillSalesParams{}, clerk, sale)
	equal(t, "refused parameter", pointer(err), "/till")
	_, err = send(t.Context(), till, staff.Clerk{}, sale)
	equal(t, "refused header", pointer(err), "/badge")
	_, err = send(t.Context(), till, clerk, sharing.Sale{Price: common.Money{Currency: "XXX"}})
	equal(t, "refused field", pointer(err), "/price/currency")
}

// pointer returns the place of a validation error, or says that err is none.
func pointer(err error) string {
	if invalid, ok := errors.AsType[*event.ValidationError](err); ok {
		return invalid.Pointer
	}
	return fmt.Sprint("not a validation error: ", err)
}
