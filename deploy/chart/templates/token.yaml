{{- if not .Values.token.existingSecret }}
{{- /* Running trials' tokens derive from this one, so an upgrade must keep it. */}}
{{- $stored := lookup "v1" "Secret" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "hpt.metadata" . | nindent 2 }}
data:
  token: {{ dig "data" "token" (randAlphaNum 40 | b64enc) $stored | quote }}
{{- end }}
