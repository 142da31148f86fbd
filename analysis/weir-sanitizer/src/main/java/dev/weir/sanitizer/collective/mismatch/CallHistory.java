package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.LoggedCall;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** A group's last collectives on which all ranks agreed, which show what they usually do next. */
final class CallHistory {
  private static final int CAPACITY = 256;

  private final Deque<LoggedCall> calls = new ArrayDeque<>();

  void add(LoggedCall call) {
    calls.addLast(call);
    if (calls.size() > CAPACITY) {
      calls.removeFirst();
    }
  }

  /** Whether this is the call that the ranks usually make next. */
  boolean expects(LoggedCall call) {
    List<LoggedCall> expected = expectedCalls();
    return !expected.isEmpty() && Aspect.isSameCall(expected.getFirst(), call);
  }

  private boolean contains(LoggedCall call) {
    return calls.stream().anyMatch(earlier -> Aspect.isSameCall(earlier, call));
  }

  /** Whether its line has been called before, and always with its arguments. */
  boolean isUsualAtItsLine(LoggedCall call) {
    return contains(call)
        && calls.stream()
            .allMatch(
                earlier -> !earlier.site().equals(call.site()) || Aspect.agree(earlier, call));
  }

  /**
   * What followed when the ranks were last at this point of the program: the earlier point whose
   * preceding calls match the latest ones furthest back. It is empty if there is no such point, or
   * if equally good ones were followed by different calls.
   */
  List<LoggedCall> expectedCalls() {
    List<LoggedCall> past = List.copyOf(calls);
    List<LoggedCall> expected = List.of();
    int longest = 1;
    boolean isAmbiguous = false;
    for (int point = 1; point < past.size(); point++) {
      int length = 0;
      while (length < point
          && Aspect.isSameCall(past.get(point - 1 - length), past.get(past.size() - 1 - length))) {
        length++;
      }
      if (length >= longest) {
        isAmbiguous =
            length == longest
                && !expected.isEmpty()
                && (isAmbiguous || !Aspect.isSameCall(expected.getFirst(), past.get(point)));
        longest = length;
        expected = past.subList(point, past.size());
      }
    }
    return isAmbiguous ? List.of() : expected;
  }
}
