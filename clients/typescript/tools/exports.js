// Which protobuf types the package exports, and where their plain form is not the one that the proto implies.

/** What the ledger sends. Every type that these refer to comes with them. */
export const REPLIES = [
  ...["AppendResponse", "Erasure", "Event", "GetStatsResponse", "LookupResponse", "SessionInfo", "Tool"],
  ...["Damage", "Decision", "PolicyVersion", "TryPolicyResponse", "Update", "View"],
  ...["AuditRecord", "CreateGuestResponse", "CreateTokenResponse", "GetCallerResponse"],
];

/** Requests whose fields are a method's options. */
export const REQUESTS = [
  ...["GetSessionRequest", "GetStatsRequest", "ListPendingRequest", "ListSessionsRequest", "TailRequest"],
  ...["CreateGuestRequest", "CreateTokenRequest", "RevokeTokenRequest", "RotateTokenRequest"],
  ...["ListDecisionsRequest", "ListPartsRequest", "TryPolicyRequest"],
];

/** Types that the package knows by another name. */
export const NAMES = {
  Answer: "PartAnswer",
  CreateGuestRequest: "GuestTerms",
  CreateGuestResponse: "GuestToken",
  CreateTokenRequest: "TokenTerms",
  CreateTokenResponse: "NewToken",
  ElicitationKind: "QuestionKind",
  Event: "EventEnvelope",
  GetCallerResponse: "Caller",
  GetSessionRequest: "ViewQuery",
  GetStatsRequest: "StatsQuery",
  GetStatsResponse: "Stats",
  ListDecisionsRequest: "DecisionQuery",
  ListPartsRequest: "PartQuery",
  ListPendingRequest: "PendingQuery",
  ListSessionsRequest: "SessionQuery",
  LookupResponse: "Lookup",
  RenderHint: "CallRenderHint",
  RevokeTokenRequest: "RevokeTerms",
  RotateTokenRequest: "RotateTerms",
  TailRequest: "TailQuery",
  Tool: "ToolDefinition",
  ToolRequested: "ToolRequest",
  TryPolicyRequest: "TrialQuery",
  TryPolicyResponse: "PolicyTrial",
  Turn: "TurnInfo",
};

/** Fields that the package fills in or uses up. */
export const HIDDEN =
  /^(\w+\.(limit|page_token|next_page_token)|GetSessionRequest\.session|Event\.later_type|TryPolicyRequest\.text|\w+TokenRequest\.name|CreateGuestRequest\.(session|person))$/;

/** Fields that are always there, though their type would let them be absent. */
export const REQUIRED = [
  ...["Erasure.time", "Event.time", "Part.opened_at", "SessionInfo.created_at", "SessionInfo.updated_at"],
  ...["GetStatsResponse.approvals", "ToolEnded.ok", "Update.change", "Update.event", "View.settings"],
  ...["ApprovalRevoked.part", "Vote.time"],
  ...["AuditRecord.time", "CreateGuestResponse.expires_at", "CreateTokenResponse.info", "Imported.at"],
  ...["CallProgress.updated_at", "Decision.part", "Decision.time", "ProgressDelta.progress"],
  ...["Hit.time", "TokenInfo.created_at", "TrendPoint.start"],
];

/** JSON fields whose shape the ledger guarantees. */
export const JSON_TYPES = {
  "Field.hints": "JsonObject",
  "Part.render": "Render",
  "Presentation.render": "Render",
  "Tool.input_schema": "JsonObject",
  "Turn.render_map": "Render",
};

const ROLE = '"agent" | "responder" | "delegate" | "reader" | "telemetry" | "admin"';

/** String fields that take one of a few names. */
export const STRING_TYPES = {
  "CreateTokenRequest.role": ROLE,
  "GetCallerResponse.role": `${ROLE} | "guest"`,
  "TokenInfo.role": ROLE,
  "TokenInfo.state": '"active" | "expired" | "revoked"',
};

/**
 * Each type's highest field number when it was first exported. A later field is optional, since a required
 * one would break every program that builds such an object. So is every field of a type that has no line here.
 */
export const LAST_ORIGINAL_FIELD = {
  Answer: 5,
  AppendResponse: 2,
  AppendResult: 6,
  Approval: 3,
  ApprovalStats: 11,
  AuditRecord: 6,
  CallProgress: 5,
  Change: 6,
  Choice: 3,
  CreateGuestResponse: 2,
  CreateTokenRequest: 5,
  CreateTokenResponse: 2,
  Damage: 2,
  Decision: 9,
  DegradationStats: 2,
  Elicitation: 8,
  Erasure: 3,
  Event: 40,
  Feedback: 4,
  FeedbackStats: 4,
  Field: 24,
  Form: 5,
  GetCallerResponse: 8,
  GetStatsResponse: 10,
  GroupStats: 9,
  Guidance: 3,
  Hit: 8,
  Imported: 2,
  Judgement: 15,
  MissingTool: 4,
  Part: 47,
  PartClosed: 3,
  PermissionOption: 3,
  PersonStats: 8,
  PolicyRule: 11,
  PolicyVersion: 8,
  ProgressDelta: 2,
  QuestionStats: 6,
  RenderHint: 3,
  RuleStats: 12,
  RuleTrial: 7,
  Ruling: 11,
  SessionInfo: 10,
  Settings: 8,
  StateCount: 2,
  Text: 4,
  TextDelta: 2,
  TokenInfo: 8,
  Tool: 3,
  ToolEnded: 9,
  ToolRequested: 3,
  ToolStarted: 15,
  ToolStats: 9,
  ToolUsage: 2,
  TrendPoint: 8,
  TrialError: 2,
  TrialExample: 7,
  TryPolicyResponse: 5,
  Turn: 6,
  Update: 2,
  View: 11,
  Vote: 3,
};
