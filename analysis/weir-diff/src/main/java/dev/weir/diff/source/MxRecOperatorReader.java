package dev.weir.diff.source;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.CannDump;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the operator dumps of an mxRec run, raw or converted to npy. */
final class MxRecOperatorReader {
  private static final String NUMBER = "[0-9]{1,9}";

  /** A dump's file name: the operator's type and name, its task and stream, and the time. */
  private static final String CALL = "([^.]+\\.(.+)\\.[0-9]+\\.[0-9]+\\.([0-9]+))";

  private record RankStep(int rank, int step) {}

  private record OperatorCall(
      String op,
      BigInteger time,
      Map<String, TensorEntry.Content> tensors,
      Map<Path, TensorFileContents> files) {}

  private final TensorCollector into;
  private final MxRecOrder order;
  private final Set<String> updateOperators;
  private final Map<RankStep, List<OperatorCall>> calls = new HashMap<>();

  MxRecOperatorReader(TensorCollector into, MxRecOrder order, Set<String> updates) {
    this.into = into;
    this.order = order;
    this.updateOperators = updates;
  }

  /** The folders are nested by time, rank, graph, model and step, which is counted from 0. */
  void read(Path top) throws IOException {
    for (Path time : SortedListing.visible(top)) {
      for (SortedListing.NameMatch rank : SortedListing.matching(time, NUMBER)) {
        for (Path graph : SortedListing.visible(rank.path())) {
          for (Path model : SortedListing.visible(graph)) {
            for (SortedListing.NameMatch step : SortedListing.matching(model, NUMBER)) {
              into.claims.assignScope(step.path(), step.number(0) + 1, rank.number(0), "op/");
              calls
                  .computeIfAbsent(
                      new RankStep(rank.number(0), step.number(0) + 1), _ -> new ArrayList<>())
                  .addAll(callsIn(step.path()));
            }
          }
        }
      }
    }
    calls.forEach(this::add);
  }

  /** A converted file is read only if its raw file is absent, so both forms give the same names. */
  private List<OperatorCall> callsIn(Path folder) throws IOException {
    var found = new LinkedHashMap<String, OperatorCall>();
    for (SortedListing.NameMatch raw : SortedListing.matching(folder, CALL)) {
      OperatorCall call = callOf(raw);
      TensorFileContents contents = CannDump.read(raw.path());
      call.files.put(raw.path(), contents);
      for (TensorFileContents.FileTensor member : contents.tensors()) {
        call.tensors.put(member.name(), TensorCollector.contentOf(raw.path(), member));
      }
      found.put(raw.name().group(1), call);
    }
    Set<String> raws = Set.copyOf(found.keySet());
    for (Path directory : List.of(folder, folder.resolve("dump_op_np"))) {
      for (SortedListing.NameMatch npy :
          SortedListing.matching(directory, CALL + "\\.((?:in|out)put\\.[0-9]+)\\.npy")) {
        if (raws.contains(npy.name().group(1))) {
          into.claims.claim(npy.path());
          continue;
        }
        OperatorCall call = found.computeIfAbsent(npy.name().group(1), _ -> callOf(npy));
        if (!call.tensors.containsKey(npy.name().group(4))) {
          TensorFileContents contents = TensorFileReader.read(npy.path());
          call.files.put(npy.path(), contents);
          call.tensors.put(
              npy.name().group(4), TensorCollector.singleTensorOf(npy.path(), contents));
        }
      }
    }
    return List.copyOf(found.values());
  }

  private static OperatorCall callOf(SortedListing.NameMatch file) {
    return new OperatorCall(
        file.name().group(2),
        new BigInteger(file.name().group(3)),
        new LinkedHashMap<>(),
        new LinkedHashMap<>());
  }

  private void add(RankStep rankStep, List<OperatorCall> all) {
    var names = new UniqueNames();
    all.sort(Comparator.comparing(OperatorCall::time).thenComparing(OperatorCall::op));
    for (OperatorCall call : all) {
      boolean updating = updateOperators.contains(call.op) || call.op.matches("(?is).*update.*");
      String op = names.unique(call.op);
      call.files.forEach(
          (file, contents) ->
              into.addSkipped(file, contents, "op/" + op + "/", rankStep.step, rankStep.rank));
      var inputs = new ArrayList<Provenance.Input>();
      call.tensors.forEach(
          (role, content) -> {
            String name = "op/" + op + "/" + role;
            Provenance provenance = Provenance.NONE;
            if (role.startsWith("input")) {
              inputs.add(new Provenance.Input(rankStep.step, name));
            } else {
              int unrecordedInputs = inputs.isEmpty() ? 1 : 0;
              provenance =
                  Provenance.of(
                      List.of(),
                      new Provenance.Producer(op, List.of(), 0, inputs, unrecordedInputs, null));
            }
            order.add(
                name,
                updating ? MxRecOrder.Phase.UPDATE : MxRecOrder.Phase.LOOKUP,
                rankStep.step,
                rankStep.rank,
                content,
                provenance);
          });
    }
  }
}
