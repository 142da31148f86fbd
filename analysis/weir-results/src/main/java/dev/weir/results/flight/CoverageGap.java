package dev.weir.results.flight;

/** A reason for which some of a job's recorded calls are not compared. */
enum CoverageGap {
  EARLIER_GROUP("calls in groups that were later destroyed and created again are not compared"),
  UNNAMED_GROUP(
      "calls outside the default group are not compared, since their groups have no name"),
  UNNAMED_OPERATION(
      "some entries do not name their operation, so only their place in the sequence is compared"),
  NOT_A_MEMBER("some calls are not compared, since their group does not list their rank"),
  UNKNOWN_PEER("some sends and receives are not compared, since their peer is not known"),
  MISNUMBERED_GROUP(
      "some groups' collectives are not compared, since the ranks number them differently: in older"
          + " versions of PyTorch, a batch of sends and receives takes a number too");

  final String message;

  CoverageGap(String message) {
    this.message = message;
  }
}
