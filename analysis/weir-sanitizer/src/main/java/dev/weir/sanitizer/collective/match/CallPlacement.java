package dev.weir.sanitizer.collective.match;

import dev.weir.sanitizer.collective.rank.CallQueue;

/** Where a call has been put, which is undone if the backend rejects the call. */
public interface CallPlacement {
  /** Notes that the backend has accepted the call, so that it may be compared. */
  void confirm();

  /** Takes the call out again. False if it is too late, since the call has been confirmed. */
  boolean retract();

  /** Appends a call to a queue. {@code undo} reverts whatever else was recorded for it. */
  static CallPlacement in(CallSequence sequence, CallQueue queue, long call, Runnable undo) {
    queue.add(call);
    return new CallPlacement() {
      @Override
      public void confirm() {
        if (queue.isTentative(call)) {
          queue.confirm();
        }
        sequence.advancePast(queue);
      }

      @Override
      public boolean retract() {
        boolean isTentative = queue.isTentative(call);
        if (isTentative) {
          queue.retract();
          undo.run();
        }
        return isTentative;
      }
    };
  }

  /** The placement of a call that is compared with nothing yet. */
  static CallPlacement outsideQueues(Runnable undo) {
    return new CallPlacement() {
      @Override
      public void confirm() {}

      @Override
      public boolean retract() {
        undo.run();
        return true;
      }
    };
  }
}
