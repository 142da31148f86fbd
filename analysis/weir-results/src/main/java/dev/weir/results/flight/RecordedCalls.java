package dev.weir.results.flight;

import java.util.AbstractList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;

/**
 * A dump's calls. All the dumps of a job are in memory together, so a complete call is stored in 12
 * bytes, and loses its {@link RecordedCall#launch}.
 */
final class RecordedCalls extends AbstractList<RecordedCall> implements RandomAccess {
  private final RecordedOperation[] operations;
  private final long[] seqs;
  private final Map<Integer, RecordedCall> unfinished = new HashMap<>();

  RecordedCalls(List<RecordedCall> calls) {
    operations = calls.stream().map(RecordedCall::operation).toArray(RecordedOperation[]::new);
    seqs = calls.stream().mapToLong(RecordedCall::seq).toArray();
    for (int index = 0; index < seqs.length; index++) {
      if (calls.get(index).state() != RecordedCall.State.COMPLETE) {
        unfinished.put(index, calls.get(index));
      }
    }
  }

  @Override
  public RecordedCall get(int index) {
    RecordedCall call = unfinished.isEmpty() ? null : unfinished.get(index);
    return call != null
        ? call
        : new RecordedCall(operations[index], seqs[index], 0, RecordedCall.State.COMPLETE);
  }

  @Override
  public int size() {
    return seqs.length;
  }
}
