package shape

import (
	"maps"
	"regexp"

	"github.com/evgen-dev/evgen/internal/source"
)

func object(name string, sets ...fields) *form {
	f := &form{kind: source.Object, name: name, fields: fields{}}
	for _, set := range sets {
		maps.Copy(f.fields, set)
	}
	return f
}

func listOf(each *form) *form { return &form{kind: source.Array, each: each} }

func mapOf(each *form) *form { return &form{kind: source.Object, each: each} }

func keyed(keys *regexp.Regexp, each *form) *form {
	return &form{kind: source.Object, each: each, keys: keys}
}

func oneOf(values ...string) *form { return &form{kind: source.String, oneOf: values} }

func (f form) with(also func(*checker, *source.Node)) *form { f.also = also; return &f }

func required(f *form) *form { c := *f; c.required = true; return &c }

func vital(f *form) *form { c := *f; c.vital = true; return &c }

var (
	plainKey     = regexp.MustCompile(`^[\w-]+$`)
	componentKey = regexp.MustCompile(`^[\w.-]+$`)

	anything = &form{}
	text     = &form{kind: source.String}
	prose    = &form{kind: source.String, referable: true}
	texts    = listOf(text)
	flag     = &form{kind: source.Bool}
	link     = text.with(checkURI)
	bindings = vital(&form{kind: source.Object})
	schema   = anything

	externalDocs = object("externalDocs", fields{"description": prose, "url": required(link)})
	tag          = object("a tag", fields{"name": required(text), "description": prose, "externalDocs": externalDocs})
	tagged       = fields{"tags": listOf(tag).with(checkTags), "externalDocs": externalDocs}
	described    = fields{"title": text, "summary": prose, "description": prose}
	extended     = fields{"x-evgen": anything}

	contact = object("contact", fields{"name": text, "url": link, "email": text.with(checkEmail)})
	license = object("license", fields{"name": required(text), "url": link})
	info    = fields{
		"title": required(text), "version": required(text), "description": prose, "termsOfService": link,
		"contact": contact, "license": license,
	}

	variable      = object("a server variable", fields{"enum": texts, "default": text, "description": prose, "examples": texts}).with(checkVariable)
	correlationID = object("a correlationId", fields{"description": prose, "location": required(text)})
	example       = object("an example", fields{"name": text, "summary": prose, "headers": {kind: source.Object}, "payload": anything})
	messageTraits = fields{
		"name": vital(text), "contentType": vital(text), "headers": schema, "correlationId": correlationID,
		"bindings": bindings, "examples": listOf(example), "deprecated": flag, "x-go-name": anything,
	}
)

func securityScheme(scopesKey string) *form {
	flow := func(name string, urls ...string) *form {
		f := object("the "+name+" flow", fields{"authorizationUrl": link, "tokenUrl": link, "refreshUrl": link, scopesKey: required(mapOf(text))})
		for _, key := range urls {
			f.fields[key] = required(link)
		}
		return f
	}
	return object("a security scheme", fields{
		"type": required(oneOf("userPassword", "apiKey", "X509", "symmetricEncryption", "asymmetricEncryption", "httpApiKey",
			"http", "oauth2", "openIdConnect", "plain", "scramSha256", "scramSha512", "gssapi")),
		"description": prose, "name": text, "in": text, "scheme": text, "bearerFormat": text, "openIdConnectUrl": link, "scopes": texts,
		"flows": object("flows", fields{
			"implicit": flow("implicit", "authorizationUrl"), "password": flow("password", "tokenUrl"),
			"clientCredentials": flow("clientCredentials", "tokenUrl"),
			"authorizationCode": flow("authorizationCode", "authorizationUrl", "tokenUrl"),
		}),
	}).with(checkSecurityScheme)
}

// parts are the forms that differ between the versions.
type parts struct {
	server, channel, parameter, message, messageTrait, operationTrait, securityScheme *form
	// root and components are the keys that only this version has there.
	root, components fields
}

func document(v2 bool) *form {
	p := version3()
	if v2 {
		p = version2()
	}
	components := fields{}
	for key, f := range (fields{
		"schemas": schema, "servers": p.server, "serverVariables": variable, "channels": p.channel, "messages": p.message,
		"securitySchemes": p.securityScheme, "parameters": p.parameter, "correlationIds": correlationID,
		"operationTraits": p.operationTrait, "messageTraits": p.messageTrait, "serverBindings": bindings,
		"channelBindings": bindings, "operationBindings": bindings, "messageBindings": bindings,
	}) {
		components[key] = keyed(componentKey, f)
	}
	for key, f := range p.components {
		components[key] = keyed(componentKey, f)
	}
	return object("the document", extended, fields{
		"asyncapi": anything, "id": link, "defaultContentType": vital(text), "$schema": anything,
		"servers": vital(keyed(plainKey, p.server)), "components": vital(object("components", components)),
	}, p.root)
}

func version2() parts {
	security := listOf(mapOf(texts))
	traitFields := fields{"operationId": vital(text), "summary": prose, "description": prose, "security": security, "bindings": bindings, "x-go-name": anything}
	messageFields := fields{"messageId": vital(text), "schemaFormat": vital(text)}
	p := parts{securityScheme: securityScheme("scopes")}
	p.server = vital(object("a server", fields{
		"url": required(text), "protocol": required(text), "protocolVersion": text, "description": prose,
		"variables": mapOf(variable), "security": security, "tags": tagged["tags"], "bindings": bindings,
	}))
	p.parameter = vital(object("a parameter", fields{"description": prose, "schema": schema, "location": text}))
	p.messageTrait = vital(object("a message trait", messageTraits, messageFields, described, tagged, extended))
	p.message = vital(object("a message", p.messageTrait.fields, fields{"payload": schema, "traits": vital(listOf(p.messageTrait))}))
	p.message.fields["oneOf"] = vital(listOf(p.message))
	p.message.also = checkChoice
	p.operationTrait = vital(object("an operation trait", traitFields, tagged, extended))
	operation := vital(object("an operation", p.operationTrait.fields, fields{"traits": vital(listOf(p.operationTrait)), "message": p.message}))
	p.channel = vital(object("a channel", extended, fields{
		"$ref": anything, "description": prose, "servers": vital(texts), "publish": operation, "subscribe": operation,
		"parameters": vital(keyed(plainKey, p.parameter)), "bindings": bindings, "deprecated": flag,
	}))
	p.root = fields{
		"info": required(object("info", info)), "tags": tagged["tags"], "externalDocs": externalDocs,
		"channels": vital(mapOf(p.channel)).with(checkChannelNames),
	}
	return p
}

func version3() parts {
	p := parts{securityScheme: securityScheme("availableScopes")}
	security := listOf(p.securityScheme)
	// What a reference leads to is checked where it is defined.
	reference := vital(&form{kind: source.Object, name: "a reference"})
	p.server = vital(object("a server", described, tagged, fields{
		"host": required(text), "protocol": required(text), "protocolVersion": text, "pathname": text,
		"variables": mapOf(variable), "security": security, "bindings": bindings,
	}))
	p.parameter = vital(object("a parameter", variable.fields, fields{"location": text})).with(checkVariable)
	p.messageTrait = vital(object("a message trait", messageTraits, described, tagged, extended))
	p.message = vital(object("a message", p.messageTrait.fields, fields{"payload": schema, "traits": vital(listOf(p.messageTrait))}))
	p.channel = vital(object("a channel", described, tagged, extended, fields{
		"address": anything.with(checkAddress), "messages": vital(mapOf(p.message)), "servers": vital(listOf(reference)),
		"parameters": vital(keyed(plainKey, p.parameter)), "bindings": bindings,
	}))
	replyAddress := vital(object("a reply address", fields{"description": prose, "location": vital(required(text))}))
	reply := vital(object("a reply", fields{"address": replyAddress, "channel": reference, "messages": vital(listOf(reference))}))
	p.operationTrait = vital(object("an operation trait", described, tagged, extended, fields{"security": security, "bindings": bindings, "x-go-name": anything}))
	operation := vital(object("an operation", p.operationTrait.fields, fields{
		"action": vital(required(text)), "channel": required(reference), "messages": vital(listOf(reference)),
		"reply": reply, "traits": vital(listOf(p.operationTrait)),
	}))
	p.root = fields{"info": required(object("info", info, tagged)), "channels": vital(mapOf(p.channel)), "operations": vital(mapOf(operation))}
	p.components = fields{"operations": operation, "replies": reply, "replyAddresses": replyAddress, "externalDocs": externalDocs, "tags": tag}
	return p
}
