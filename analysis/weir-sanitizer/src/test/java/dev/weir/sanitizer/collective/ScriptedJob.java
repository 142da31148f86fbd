package dev.weir.sanitizer.collective;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import dev.weir.sanitizer.collective.result.Hang;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.RankEvent.Operand;
import dev.weir.trace.RankEvent.ThreadState;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The traces of a job that a test writes by hand. Every rank starts in the group {@code world}. */
final class ScriptedJob {
  /** A call at a line of {@code train.py}. By default it is of four float32 on the group world. */
  static final class Op {
    private final Kind kind;
    private final int line;
    private String group = "world";
    private String module;
    private String reduce;
    private String thread;
    private Integer peer;
    private long tag;
    private List<Operand> inputs = List.of(floats(4));
    private List<Operand> outputs = inputs;
    private List<Long> sends = List.of();
    private List<Long> receives = List.of();

    Op(Kind kind, int line) {
      this.kind = kind;
      this.line = line;
    }

    Op on(String name) {
      group = name;
      return this;
    }

    Op by(String name) {
      thread = name;
      return this;
    }

    Op module(String path) {
      module = path;
      return this;
    }

    Op reduce(String reduction) {
      reduce = reduction;
      return this;
    }

    Op peer(Integer rank) {
      peer = rank;
      return this;
    }

    Op tag(long value) {
      tag = value;
      return this;
    }

    Op of(Operand... tensors) {
      return in(tensors).out(tensors);
    }

    Op in(Operand... tensors) {
      inputs = List.of(tensors);
      return this;
    }

    Op out(Operand... tensors) {
      outputs = List.of(tensors);
      return this;
    }

    Op splits(List<Long> sent, List<Long> received) {
      sends = sent;
      receives = received;
      return in(floats(sent.stream().mapToLong(Long::longValue).sum()))
          .out(floats(received.stream().mapToLong(Long::longValue).sum()));
    }
  }

  /** One rank's trace. */
  final class Rank {
    final int rank;
    private final List<TraceEvent> events = new ArrayList<>();
    private final Map<String, Long> seqs = new HashMap<>();
    private TraceEnding ending;
    private String lastGroup;
    private long calls;

    private Rank(int rank) {
      this.rank = rank;
    }

    Rank add(TraceEvent event) {
      events.add(event);
      return this;
    }

    Rank join(String group, List<Integer> members, long first) {
      seqs.put(group, first - 1);
      return add(
          new RankEvent.GroupJoin(group, world, rank, members, backend, null, first, Origin.NONE));
    }

    /** Makes its trace start after that many collectives of the group world. */
    Rank startAfter(long lost) {
      events.clear();
      calls = lost;
      return join("world", IntStream.range(0, ranks.size()).boxed().toList(), lost + 1);
    }

    /** Enters calls. On NCCL they share a stream. */
    Rank call(Op... ops) {
      for (Op op : ops) {
        boolean isCounted = !op.kind.isPointToPoint() && op.kind != Kind.CREATE_GROUP;
        lastGroup = op.group;
        add(
            new CollectiveEnter(
                ++calls,
                op.group,
                isCounted ? seqs.merge(op.group, 1L, Long::sum) : 0,
                op.kind,
                null,
                op.module,
                op.reduce,
                op.peer,
                op.tag,
                op.inputs,
                op.outputs,
                op.sends,
                op.receives,
                backend.equals("nccl") && calls > 1 ? List.of(calls - 1) : List.of(),
                new Origin(List.of("train.py:" + op.line), op.thread, Origin.NO_TIME)));
      }
      return this;
    }

    /** Its main thread waits for its last call. */
    Rank stall(ThreadState... others) {
      var threads = new ArrayList<>(List.of(thread("MainThread", false, calls)));
      threads.addAll(List.of(others));
      return add(new RankEvent.Stall(threads, Origin.NONE));
    }

    Rank fail() {
      return add(new RankEvent.CollectiveFail(calls, "connection closed", false, Origin.NONE));
    }

    Rank reject() {
      seqs.merge(lastGroup, -1L, Long::sum);
      return add(new RankEvent.CollectiveFail(calls, "bad argument", true, Origin.NONE));
    }

    Rank exit() {
      return leave(GroupLeave.Kind.EXIT);
    }

    Rank leave(GroupLeave.Kind kind) {
      seqs.keySet().forEach(group -> add(new GroupLeave(group, kind, Origin.NONE)));
      return end(TraceEnding.WHOLE);
    }

    Rank end(TraceEnding how) {
      ending = how;
      return this;
    }

    void feed(CollectiveMatcher matcher) {
      ProcessFeed feed = matcher.open(world + "/rank" + rank);
      if (ending == TraceEnding.SNAPSHOT) {
        feed.accept(new TraceEvent.Header(1, "flight-recorder", rank, null, Origin.NONE), 0);
      }
      for (int line = 1; line <= events.size(); line++) {
        feed.accept(events.get(line - 1), line);
      }
      if (ending != null) {
        feed.end(ending);
      }
    }
  }

  private final String backend;
  private final String world;
  private final List<Rank> ranks = new ArrayList<>();
  private Suppressions suppressions = Suppressions.NONE;

  ScriptedJob(String backend, String world, int size) {
    this.backend = backend;
    this.world = world;
    IntStream.range(0, size).forEach(rank -> ranks.add(new Rank(rank)));
    group("world", IntStream.range(0, size).toArray());
  }

  static ScriptedJob gloo(int size) {
    return new ScriptedJob("gloo", "job", size);
  }

  static ScriptedJob nccl(int size) {
    return new ScriptedJob("nccl", "job", size);
  }

  static Operand floats(long... shape) {
    return new Operand("float32", Arrays.stream(shape).boxed().toList());
  }

  static Op allReduce(int line) {
    return new Op(Kind.ALL_REDUCE, line).reduce("sum");
  }

  static Op broadcast(int line) {
    return new Op(Kind.BROADCAST, line).peer(0);
  }

  static Op barrier(int line) {
    return new Op(Kind.BARRIER, line).of();
  }

  static Op send(int line, int to) {
    return new Op(Kind.SEND, line).peer(to);
  }

  static Op receive(int line, Integer from) {
    return new Op(Kind.RECEIVE, line).peer(from);
  }

  static ThreadState thread(String name, boolean timed, Long... waits) {
    return new ThreadState(name, List.of(), List.of(waits), timed, false);
  }

  /** Each side as its role, ranks and line, such as {@code odd [1] train.py:10}. */
  static List<String> sides(CollectiveFinding finding) {
    return finding.evidence().sides().stream()
        .map(
            side ->
                "%s %s %s"
                    .formatted(side.role(), side.ranks(), String.join(" ", side.call().site()))
                    .strip())
        .toList();
  }

  ScriptedJob group(String name, int... members) {
    List<Integer> list = List.copyOf(Arrays.stream(members).boxed().toList());
    list.forEach(rank -> rank(rank).join(name, list, 1));
    return this;
  }

  ScriptedJob each(Consumer<Rank> script) {
    ranks.forEach(script);
    return this;
  }

  ScriptedJob without(int rank) {
    ranks.removeIf(each -> each.rank == rank);
    return this;
  }

  ScriptedJob suppress(String rules) {
    suppressions = Suppressions.parse(rules, "rules");
    return this;
  }

  Rank rank(int rank) {
    return ranks.get(rank);
  }

  /** Feeds traces of equal length as a live job would: one event of each rank at a time. */
  void feedInTurns(CollectiveMatcher matcher) {
    List<ProcessFeed> feeds = ranks.stream().map(each -> matcher.open("rank" + each.rank)).toList();
    for (int line = 1; line <= ranks.getFirst().events.size(); line++) {
      for (int at = 0; at < ranks.size(); at++) {
        feeds.get(at).accept(ranks.get(at).events.get(line - 1), line);
      }
    }
  }

  Optional<Hang> hang() {
    var matcher = CollectiveMatcher.live(suppressions, _ -> {});
    each(rank -> rank.feed(matcher));
    return matcher.hang();
  }

  Hang.Certainty certainty() {
    return hang().orElseThrow().certainty();
  }

  /** The results, which must be the same in whichever order the traces are read. */
  CollectiveResults results() {
    var forwards = CollectiveMatcher.stored(suppressions);
    var backwards = CollectiveMatcher.live(suppressions, _ -> {});
    ranks.forEach(rank -> rank.feed(forwards));
    ranks.reversed().forEach(rank -> rank.feed(backwards));
    assertThat(backwards.finish()).isEqualTo(forwards.finish());
    return forwards.finish();
  }

  List<CollectiveFinding> findings() {
    return results().findings();
  }

  CollectiveFinding onlyFinding() {
    List<CollectiveFinding> findings = findings();
    assertThat(findings).hasSize(1);
    return findings.getFirst();
  }
}
