package dev.weir.diff.source;

import dev.weir.diff.file.CannDump;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileFormats;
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
final class OpDumps {
  private static final String NUMBER = "[0-9]{1,9}";

  /** The operator's type and name, its task and stream, and the time. */
  private static final String CALL = "([^.]+\\.(.+)\\.[0-9]+\\.[0-9]+\\.([0-9]+))";

  private record Scope(int rank, int step) {}

  private record Call(
      String op,
      BigInteger time,
      Map<String, TensorEntry.Content> tensors,
      Map<Path, TensorFileContents> files) {}

  private final MxRec run;
  private final Set<String> updates;
  private final Map<Scope, List<Call>> calls = new HashMap<>();

  OpDumps(MxRec run, Set<String> updates) {
    this.run = run;
    this.updates = updates;
  }

  /** The folders are a time, a rank, a graph, a model, and a step counted from 0. */
  void read(Path top) throws IOException {
    for (Path time : Listing.of(top)) {
      for (Listing.Match rank : Listing.matching(time, NUMBER)) {
        for (Path graph : Listing.of(rank.path())) {
          for (Path model : Listing.of(graph)) {
            for (Listing.Match step : Listing.matching(model, NUMBER)) {
              run.into.files.scope(step.path(), step.number(0) + 1, rank.number(0), "op/");
              calls
                  .computeIfAbsent(
                      new Scope(rank.number(0), step.number(0) + 1), _ -> new ArrayList<>())
                  .addAll(callsIn(step.path()));
            }
          }
        }
      }
    }
    calls.forEach(this::add);
  }

  /** A converted file is read only if the raw one is gone, so either gives the same names. */
  private List<Call> callsIn(Path folder) throws IOException {
    var found = new LinkedHashMap<String, Call>();
    for (Listing.Match raw : Listing.matching(folder, CALL)) {
      Call call = callOf(raw);
      TensorFileContents contents = CannDump.read(raw.path());
      call.files.put(raw.path(), contents);
      for (TensorFileContents.Member member : contents.members()) {
        call.tensors.put(member.name(), TensorSet.contentOf(raw.path(), member));
      }
      found.put(raw.name().group(1), call);
    }
    Set<String> raws = Set.copyOf(found.keySet());
    for (Path place : List.of(folder, folder.resolve("dump_op_np"))) {
      for (Listing.Match npy :
          Listing.matching(place, CALL + "\\.((?:in|out)put\\.[0-9]+)\\.npy")) {
        if (raws.contains(npy.name().group(1))) {
          run.into.files.claim(npy.path());
          continue;
        }
        Call call = found.computeIfAbsent(npy.name().group(1), _ -> callOf(npy));
        if (!call.tensors.containsKey(npy.name().group(4))) {
          TensorFileContents contents = TensorFileFormats.read(npy.path());
          call.files.put(npy.path(), contents);
          call.tensors.put(npy.name().group(4), TensorSet.lone(npy.path(), contents));
        }
      }
    }
    return List.copyOf(found.values());
  }

  private static Call callOf(Listing.Match file) {
    return new Call(
        file.name().group(2),
        new BigInteger(file.name().group(3)),
        new LinkedHashMap<>(),
        new LinkedHashMap<>());
  }

  private void add(Scope scope, List<Call> all) {
    var names = new UniqueNames();
    all.sort(Comparator.comparing(Call::time).thenComparing(Call::op));
    for (Call call : all) {
      boolean updating = updates.contains(call.op) || call.op.matches("(?is).*update.*");
      String op = names.unique(call.op);
      call.files.forEach(
          (file, contents) ->
              run.into.addSkipped(file, contents, "op/" + op + "/", scope.step, scope.rank));
      var inputs = new ArrayList<Provenance.Input>();
      call.tensors.forEach(
          (role, content) -> {
            String name = "op/" + op + "/" + role;
            Provenance provenance = Provenance.NONE;
            if (role.startsWith("input")) {
              inputs.add(new Provenance.Input(scope.step, name));
            } else {
              int unseen = inputs.isEmpty() ? 1 : 0;
              provenance =
                  Provenance.of(
                      List.of(), new Provenance.Producer(op, List.of(), 0, inputs, unseen, null));
            }
            run.add(
                name,
                updating ? MxRec.Phase.UPDATE : MxRec.Phase.LOOKUP,
                scope.step,
                scope.rank,
                content,
                provenance);
          });
    }
  }
}
