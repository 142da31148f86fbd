package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CausalEmitter;
import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;

/** Handles the calls on events, through most of which the program learns that work is complete. */
final class EventCalls {
  private static final int COMPLETE = 0;

  /** A wait returns this once each event is complete or has been terminated. */
  private static final int SOME_FAILED = -14;

  final ObjectTable<EventObject> table;

  private final CallDispatcher calls;
  private final TraceBuilder trace;
  private final CommandSerializer serializer;

  EventCalls(
      CallDispatcher calls,
      TraceBuilder trace,
      CausalEmitter emitter,
      CommandSerializer serializer) {
    this.calls = calls;
    this.trace = trace;
    this.serializer = serializer;
    table = new ObjectTable<>(calls, "Event", 16_384, trace);
    calls.on("clCreateUserEvent", this::createUserEvent);
    // The graphics API completes these, after no command of OpenCL's.
    calls.on(
        "clCreateEventFromGLsyncKHR clCreateEventFromEGLSyncKHR",
        call -> emitter.setUserEvent(createUserEvent(call), false));
    calls.on(
        "clSetUserEventStatus",
        call -> {
          EventObject event = table.find(call.in().word());
          int status = call.in().integer();
          if (event != null && event.isUserEvent() && status <= COMPLETE) {
            if (status < COMPLETE) {
              serializer.stopSerializing();
            }
            emitter.setUserEvent(event, status < COMPLETE);
          }
        });
    calls.on(
        "clGetEventInfo clGetEventProfilingInfo",
        call ->
            find(new long[] {call.in().word()}, call)
                .forEach(event -> event.observeComplete(call.origin())));
    calls.onEntry("clWaitForEvents", this::waitForEvents);
    calls.onEntry("clSetEventCallback", this::setCallback);
  }

  List<EventObject> readWaitList(RecordedCall call) {
    return find(call.in().list(), call);
  }

  private List<EventObject> find(long[] handles, RecordedCall call) {
    var events = new ArrayList<EventObject>(handles.length);
    for (long handle : handles) {
      EventObject event = table.find(handle);
      if (event != null) {
        events.add(event);
      } else if (handle != 0) {
        trace.unknownObject("an event", call);
      }
    }
    return events;
  }

  private EventObject createUserEvent(RecordedCall call) {
    EventObject event = EventObject.create(trace, true, call.origin());
    table.add(call.in().word(), event);
    event.releaseInternal();
    return event;
  }

  private void waitForEvents(RecordedCall call, PendingCall pending) {
    List<EventObject> events = readWaitList(call);
    Origin origin = call.origin();
    events.forEach(EventObject::retainInternal);
    events.forEach(serializer::onEventWait);
    calls.expect(
        RecordKind.RETURN,
        pending,
        in -> {
          int status = in.integer();
          for (EventObject event : events) {
            if (status == 0 || status == SOME_FAILED) {
              event.observeComplete(origin);
            }
            event.releaseInternal();
          }
        });
  }

  /** The callback receives the event, which therefore outlives the program's last release. */
  private void setCallback(RecordedCall call, PendingCall pending) {
    for (EventObject event : find(new long[] {call.in().word()}, call)) {
      Origin origin = call.origin();
      event.retainInternal();
      if (call.in().integer() == COMPLETE) {
        calls.expect(RecordKind.CALLBACK, pending, _ -> event.observeComplete(origin));
      }
      calls.expect(RecordKind.CALLBACK_END, pending, _ -> event.releaseInternal());
      calls.expect(
          RecordKind.RETURN,
          pending,
          in -> {
            if (in.integer() != 0) {
              calls.cancel(RecordKind.CALLBACK, pending);
              calls.cancel(RecordKind.CALLBACK_END, pending);
              event.releaseInternal();
            }
          });
    }
  }
}
