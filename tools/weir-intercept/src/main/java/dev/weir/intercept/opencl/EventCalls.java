package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;

/** The calls on events, by most of which the program learns that work is complete. */
final class EventCalls {
  private static final int COMPLETE = 0;

  /** A wait ends with this once each event is complete or has been terminated. */
  private static final int SOME_FAILED = -14;

  final HandleTable<EventObject> table;

  private final CallDispatcher calls;
  private final TraceBuilder out;
  private final CommandSerializer turns;

  EventCalls(CallDispatcher calls, TraceBuilder out, CausalEmitter order, CommandSerializer turns) {
    this.calls = calls;
    this.out = out;
    this.turns = turns;
    table = new HandleTable<>(calls, "Event", 16_384, out);
    calls.on("clCreateUserEvent", this::createUser);
    // The graphics API completes these, after no command of OpenCL's.
    calls.on(
        "clCreateEventFromGLsyncKHR clCreateEventFromEGLSyncKHR",
        call -> order.set(createUser(call), false));
    calls.on(
        "clSetUserEventStatus",
        call -> {
          EventObject event = table.find(call.in().word());
          int status = call.in().integer();
          if (event != null && event.user && status <= COMPLETE) {
            if (status < COMPLETE) {
              turns.stopTaking();
            }
            order.set(event, status < COMPLETE);
          }
        });
    calls.on(
        "clGetEventInfo clGetEventProfilingInfo",
        call ->
            find(new long[] {call.in().word()}, call).forEach(event -> event.see(call.origin())));
    calls.around("clWaitForEvents", this::await);
    calls.around("clSetEventCallback", this::setCallback);
  }

  /** Reads a wait list. */
  List<EventObject> read(RecordedCall call) {
    return find(call.in().list(), call);
  }

  private List<EventObject> find(long[] handles, RecordedCall call) {
    var events = new ArrayList<EventObject>(handles.length);
    for (long handle : handles) {
      EventObject event = table.find(handle);
      if (event != null) {
        events.add(event);
      } else if (handle != 0) {
        out.unknown("an event", call);
      }
    }
    return events;
  }

  private EventObject createUser(RecordedCall call) {
    EventObject event = EventObject.create(out, true, call.origin());
    table.add(call.in().word(), event);
    event.drop();
    return event;
  }

  private void await(RecordedCall call, CallDispatcher.Entry entry) {
    List<EventObject> events = read(call);
    Origin origin = call.origin();
    events.forEach(EventObject::hold);
    events.forEach(turns::await);
    calls.expect(
        RecordKind.RETURN,
        entry,
        in -> {
          int status = in.integer();
          for (EventObject event : events) {
            if (status == 0 || status == SOME_FAILED) {
              event.see(origin);
            }
            event.drop();
          }
        });
  }

  /** The callback is given the event, which therefore outlives the program's last release. */
  private void setCallback(RecordedCall call, CallDispatcher.Entry entry) {
    for (EventObject event : find(new long[] {call.in().word()}, call)) {
      Origin origin = call.origin();
      event.hold();
      if (call.in().integer() == COMPLETE) {
        calls.expect(RecordKind.CALLBACK, entry, _ -> event.see(origin));
      }
      calls.expect(RecordKind.CALLBACK_END, entry, _ -> event.drop());
      calls.expect(
          RecordKind.RETURN,
          entry,
          in -> {
            if (in.integer() != 0) {
              calls.forget(RecordKind.CALLBACK, entry);
              calls.forget(RecordKind.CALLBACK_END, entry);
              event.drop();
            }
          });
    }
  }
}
