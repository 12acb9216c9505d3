// The shape that every statement of a Vespa schema has, whatever it means. Knowing only the shape
// lets a reader skip the many statements that do not concern ranking, future ones included.
//
// statement.cc drops comments, merges runs of NL, and puts an NL before each '}' and at the
// end. Two tokens of lookahead then decide everything.
grammar Schema;

file : (NL | statement)* EOF ;

statement
  : VERBATIM (word | OTHER)* (':' line NL | NL? braces)           // Text in another language.
  | FILE ':' word
  | head (':' NUMBER | ':' value NL | NL? block | NL)
  ;

head : (WORD | STRING | NUMBER) (word | OTHER | parentheses | '[' ']')* ;
block : '{' (NL | statement)* '}' ;
word : WORD | STRING | NUMBER | VERBATIM | FILE ;

// Up to the end of the line; a value may continue on others while a bracket is open.
line : (~(NL | '{' | '}') | braces)* ;
value : NL? (~(NL | NUMBER | '{' | '}' | '[' | ']') | braces | brackets)
        (~(NL | '{' | '}' | '[' | ']') | braces | brackets)* ;

braces : '{' (~('{' | '}') | braces)* '}' ;
brackets : '[' (~('[' | ']') | brackets)* ']' ;
parentheses : '(' (~('(' | ')') | parentheses)* ')' ;

VERBATIM : 'expression' | 'indexing' | 'match-features' | 'summary-features' | 'rank-features' ;
FILE : 'file' ;
NUMBER : '-'? [0-9]+ ('.' [0-9]+)? ([eE] [+\-]? [0-9]+)? ;
WORD : [A-Za-z0-9_@$./+\-]+ ;
STRING : '"' (~["\\\n] | '\\' ~'\n')* '"' | '\'' (~['\\\n] | '\\' ~'\n')* '\'' ;
OPEN_BRACE : '{' ;
CLOSE_BRACE : '}' ;
OPEN_BRACKET : '[' ;
CLOSE_BRACKET : ']' ;
OPEN_PARENTHESIS : '(' ;
CLOSE_PARENTHESIS : ')' ;
COLON : ':' ;
NL : [\r\n]+ ;
COMMENT : '#' ~[\r\n]* ;
BLANK : [ \t\f]+ -> skip ;
OTHER : . ;
