package dev.weir.results.flight;

import java.util.AbstractList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;

/**
 * A dump's calls. All the dumps of a job are in memory together, so a complete call is stored in 12
 * bytes, and loses its {@link FlightCall#launch}.
 */
final class FlightCalls extends AbstractList<FlightCall> implements RandomAccess {
  private final FlightOperation[] operations;
  private final long[] seqs;
  private final Map<Integer, FlightCall> unfinished = new HashMap<>();

  FlightCalls(List<FlightCall> calls) {
    operations = calls.stream().map(FlightCall::operation).toArray(FlightOperation[]::new);
    seqs = calls.stream().mapToLong(FlightCall::seq).toArray();
    for (int index = 0; index < seqs.length; index++) {
      if (calls.get(index).state() != FlightCall.State.COMPLETE) {
        unfinished.put(index, calls.get(index));
      }
    }
  }

  @Override
  public FlightCall get(int index) {
    FlightCall call = unfinished.isEmpty() ? null : unfinished.get(index);
    return call != null
        ? call
        : new FlightCall(operations[index], seqs[index], 0, FlightCall.State.COMPLETE);
  }

  @Override
  public int size() {
    return seqs.length;
  }
}
