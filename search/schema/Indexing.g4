// Vespa's indexing language. Commands are ordinary words here, so that a script with one that rankex
// cannot run, or a future one, still parses.
grammar Indexing;

root : script EOF ;

script : pipeline? (';' pipeline?)* ;
pipeline : choice ('|' choice)* ;
choice : concatenation ('||' concatenation)* ;
concatenation : sum ('.' sum)* ;
sum : product (('+' | '-') product)* ;
product : value (('*' | '/' | '%') value)* ;

value : STRING | NUMBER | signedNumber | parentheses | block | branch | selection | command ;

signedNumber : ('-' | '+') NUMBER ;
parentheses : '(' pipeline ')' ;
block : '{' script '}' ;
branch : 'if' '(' choice COMPARISON choice ')' block ('else' block)? ;
selection : ('switch' | 'select_input') '{' (option ';'?)* '}' ;
option : WORD STRING? ':' pipeline ;
command : WORD argument* block? ;
argument : (WORD | STRING | NUMBER) (':' (WORD | STRING | NUMBER))? ;

COMPARISON : '==' | '!=' | '<' | '<=' | '>' | '>=' ;
NUMBER : '-'? [0-9]+ ('.' [0-9]+)? ([eE] [+\-]? [0-9]+)? [lLfFdD]? ;
WORD : [A-Za-z_$] [A-Za-z0-9_\-]* ('.' [A-Za-z_$] [A-Za-z0-9_\-]*)* ;
STRING : '"' (~["\\] | '\\' .)* '"' | '\'' (~['\\] | '\\' .)* '\'' ;
BLANK : [ \t\f\r\n]+ -> skip ;
OTHER : . ;
