// Vespa's ranking expressions: the union of what its two parsers accept.
//
// Built-in functions are ordinary references here; the binder knows their arguments. Operators form
// flat chains whose precedence is applied afterwards, so a long sum makes no deep parse tree.
grammar Expression;

root: expression EOF;

expression: operand (binary operand | IN members)*;

binary
    : '+' | '-' | '*' | '/' | '%' | '^' | '==' | '!=' | '~=' | '<' | '<=' | '>' | '>=' | '&&' | '||'
    ;

members: '[' (expression (',' expression)*)? ']';

operand: prefix* primary peek*;

prefix: '-' | '!';

primary
    : NUMBER                                                                   # Number
    | STRING                                                                   # String
    | '(' expression (',' expression)* ')'                                     # Parentheses
    | '$' name output?                                                         # QueryInput
    | TENSOR shape ('(' expression ')' | ':' cells)                            # TensorValue
    | SHAPED shape                                                             # Shaped
    | SWITCH '(' expression ')' '{' (branch ',')+ DEFAULT ':' expression '}'   # Switch
    | name (open='(' (argument (',' argument)*)? ')' ('(' body=expression ')')?)? output?  # Reference
    ;

argument: expression (':' expression)?;

output: ('.' (name | NUMBER))+;

branch: CASE expression ':' expression;

shape: ('<' name '>')? '(' (dimension (',' dimension)*)? ')';

dimension: name ('[' NUMBER ']' | '{' '}');

peek
    : '{' coordinate (',' coordinate)* '}'
    | '{' index '}'
    | '[' index ']'
    ;

coordinate: name ':' index;

// A word that could be either is a label.
index: label | expression;

label: STRING | (name | NUMBER) ('.' (name | NUMBER))* | '-' NUMBER;

cells
    : '[' (cell (',' cell)*)? ']'
    | '{' (entry (',' entry)*)? '}'
    ;

entry: (address | key) ':' cell;

cell: cells | expression;

address: '{' (name ':' key (',' name ':' key)*)? '}';

key: STRING | (name | NUMBER | '-' | '.' | '/' | '+')+;

name: IDENTIFIER | TENSOR | SHAPED | SWITCH | CASE | DEFAULT | IN;

TENSOR: 'tensor';
SHAPED: 'range' | 'diag' | 'random';
SWITCH: 'switch';
CASE: 'case';
DEFAULT: 'default';
IN: 'in';

NUMBER: [0-9]+ (('.' [0-9]* EXPONENT? | EXPONENT) [fF]?)?;
IDENTIFIER: [A-Za-z0-9_@] [A-Za-z0-9_@$]*;
STRING: '"' (~["\\] | '\\' .)* '"' | '\'' (~['\\] | '\\' .)* '\'';

BLANK: [ \t\r\n\f]+ -> skip;
COMMENT: '#' ~[\r\n]* -> skip;
// Left for the parser to refuse, so that every error is reported in one way.
UNKNOWN: .;

fragment EXPONENT: [eE] [+-]? [0-9]+;
