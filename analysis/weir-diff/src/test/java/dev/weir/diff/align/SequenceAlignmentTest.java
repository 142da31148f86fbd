package dev.weir.diff.align;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.align.SequenceAlignment.Match;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SequenceAlignmentTest {
  private final Random random = new Random(17);

  @Test
  void shortListsGetALongestCommonSubsequence() {
    for (int round = 0; round < 500; round++) {
      List<Integer> one = random.ints(random.nextInt(30), 0, 4).boxed().toList();
      List<Integer> other = random.ints(random.nextInt(30), 0, 4).boxed().toList();

      assertThat(align(one, other)).as("%s and %s", one, other).hasSize(longest(one, other));
    }
  }

  @Test
  void aLongListWithThousandsOfInsertionsKeepsNearlyAllItsElements() {
    List<Integer> one = random.ints(50_000, 0, 20).boxed().toList();
    var other = new ArrayList<Integer>();
    for (int element : one) {
      other.add(element);
      if (random.nextInt(10) == 0) {
        other.add(random.nextInt(20));
      }
    }

    assertThat(align(one, other)).hasSizeGreaterThan(49_900);
  }

  private static List<Match> align(List<Integer> one, List<Integer> other) {
    List<Match> matches = SequenceAlignment.align(one, other, List.of(each -> each));
    var previous = new Match(-1, -1);
    for (Match match : matches) {
      assertThat(match.one() > previous.one() && match.other() > previous.other()).isTrue();
      assertThat(one.get(match.one())).isEqualTo(other.get(match.other()));
      previous = match;
    }
    return matches;
  }

  private static int longest(List<Integer> one, List<Integer> other) {
    int[][] lengths = new int[one.size() + 1][other.size() + 1];
    for (int i = 0; i < one.size(); i++) {
      for (int j = 0; j < other.size(); j++) {
        lengths[i + 1][j + 1] =
            one.get(i).equals(other.get(j))
                ? lengths[i][j] + 1
                : Math.max(lengths[i][j + 1], lengths[i + 1][j]);
      }
    }
    return lengths[one.size()][other.size()];
  }
}
